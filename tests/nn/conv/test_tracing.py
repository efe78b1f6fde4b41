import pytest
import torch

from argand import nn


class Every(torch.nn.Module):
    """Each route through the layers, on a real and a complex batch of volumes."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(
            [
                nn.Conv1d(2, 4, 4, padding="same", groups=2),
                nn.Conv2d(2, 3, 3, padding=1, padding_mode="circular"),
                nn.Conv3d(2, 3, 2, stride=2, bias=False),
                nn.ConvTranspose1d(2, 3, 3, stride=2, output_padding=1),
                nn.ConvTranspose2d(2, 4, 2, groups=2),
                nn.PhaseConv2d(2, 3, 3, padding="same"),
            ]
        )
        self.linear = nn.Linear(4, 3)

    def forward(self, x, parts):
        outputs = []
        for batch in (x, torch.view_as_complex(parts)):
            outputs.append(self.linear(batch))
            outputs += [layer(batch.flatten(layer.dimensions + 1)) for layer in self.layers]
        return outputs


def batches(samples):
    return torch.randn(samples, 2, 4, 4, 4), torch.randn(samples, 2, 4, 4, 4, 2)


def test_compiles_to_one_graph_with_the_same_gradients():
    model, inputs = Every(), batches(3)
    results = []
    for call in (model, torch.compile(model, fullgraph=True, backend="aot_eager")):
        outputs = call(*inputs)
        loss = sum(output.abs().square().mean() for output in outputs)
        results.append([*outputs, *torch.autograd.grad(loss, model.parameters())])
    torch.testing.assert_close(*results)


@pytest.mark.filterwarnings("ignore")
def test_exports_to_onnx_for_any_batch_size():
    runtime = pytest.importorskip("onnxruntime")
    model, free = Every().eval(), {0: torch.export.Dim("batch")}
    program = torch.onnx.export(model, batches(3), dynamic_shapes=(free, free), verbose=False)
    session = runtime.InferenceSession(program.model_proto.SerializeToString())
    x, parts = batches(5)
    outputs = session.run(None, {"x": x.numpy(), "parts": parts.numpy()})
    outputs = [torch.view_as_complex(torch.from_numpy(output)) for output in outputs]
    torch.testing.assert_close(outputs, model(x, parts))
