"""A model of every kind of layer, with the rest of PyTorch."""

import copy
import gc
import importlib
import io
import socket

import pytest
import safetensors.torch
import torch
import torch.distributed as dist
from torch.testing import assert_close

from argand import nn
from tests.nn.catalogue import NAMES, Everything, energy
from tests.nn.checks import random, randomised

CLOSE = {"rtol": 1e-3, "atol": 1e-4}
# One implementation serves 1d, 2d and 3d, and tracing all three would take long.
TRACED = [name for name in NAMES if not name.endswith(("1d", "3d"))] + ["AdaptiveAvgPool1d"]


def trained(names=NAMES):
    model = randomised(Everything(names))
    model(batch())  # moves the running statistics
    return model.eval()


def batch(size=3):
    return random(size, 24, dtype=torch.complex64)


def gradients(model):
    return [parameter.grad for parameter in model.parameters()]


@pytest.mark.filterwarnings("ignore:Complex modules")
@pytest.mark.parametrize(
    ("cast", "dtype"),
    [
        (lambda model: model.double(), torch.complex128),
        (lambda model: model.double().to(torch.float32), torch.complex64),
        (lambda model: model.to(torch.complex128), torch.complex128),
        (lambda model: model.to(torch.complex128).float(), torch.complex64),
        (lambda model: model.to(memory_format=torch.channels_last), torch.complex64),
        (lambda model: model.to(memory_format=torch.channels_last_3d), torch.complex64),
        (lambda model: model.share_memory(), torch.complex64),
    ],
)
def test_casts_change_the_precision_and_keep_the_values(cast, dtype):
    model, z = trained(), batch()
    energy(model(z)).backward()
    changed = cast(copy.deepcopy(model))
    assert {parameter.dtype for parameter in changed.parameters()} == {dtype.to_real()}
    assert_close(changed.state_dict(), model.state_dict(), rtol=0, atol=0, check_dtype=False)
    assert_close(changed(z.to(dtype)), model(z), check_dtype=False, **CLOSE)


def test_fused_adam_scaling_and_clipping_equal_the_plain_step():
    model, z = trained(), batch()
    plain = copy.deepcopy(model)
    energy(plain(z)).backward()
    for grad in gradients(plain):
        grad.clamp_(-0.1, 0.1)
    torch.optim.Adam(plain.parameters(), 0.01, eps=1e-4).step()

    optimizer = torch.optim.Adam(model.parameters(), 0.01, eps=1e-4, fused=True)
    scaler = torch.amp.GradScaler("cpu")
    scaler.scale(energy(model(z))).backward()
    scaler.unscale_(optimizer)
    torch.nn.utils.clip_grad_value_(model.parameters(), 0.1)
    scaler.step(optimizer)
    assert_close(model.state_dict(), plain.state_dict())


def test_autocast_keeps_outputs_complex():
    model, z = trained(), batch()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = model(z)
    energy(outputs).backward()
    assert_close(outputs, model(z), rtol=0.1, atol=0.3)


def test_safetensors_and_torch_save_give_the_model_back():
    model, z, file = trained(), batch(), io.BytesIO()
    torch.save(model.state_dict(), file)
    saved = safetensors.torch.load(safetensors.torch.save(model.state_dict()))
    for state in (saved, torch.load(io.BytesIO(file.getvalue()), weights_only=True)):
        fresh = Everything().eval()
        fresh.load_state_dict(state)
        assert_close(fresh(z), model(z), rtol=0, atol=0)


def test_layers_make_nothing_on_another_device():
    model = Everything().to("meta")
    assert all(output.is_meta for output in model(batch().to("meta")))


def test_compiles_as_one_graph_for_training():
    model, z = trained(TRACED).train(), batch()
    twin = copy.deepcopy(model)
    results = []
    for module in (torch.compile(model, fullgraph=True, backend="aot_eager"), twin):
        torch.manual_seed(1)
        results.append(module(z))
        energy(results[-1]).backward()
    assert_close(*results, **CLOSE)
    assert_close(gradients(model), gradients(twin), **CLOSE)
    assert_close(model.state_dict(), twin.state_dict(), **CLOSE)


def test_exports_for_any_batch_size():
    model, z = trained(TRACED), batch(5)
    free = {0: torch.export.Dim.DYNAMIC}
    program = torch.export.export(model, (batch(),), dynamic_shapes=(free,))
    assert_close(program.module()(z), model(z), **CLOSE)


def test_onnx_runtime_agrees_on_real_inputs_and_outputs(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model, z = trained(TRACED), batch(5)
    nn.export_onnx(model.train(), batch(), tmp_path / "model.onnx")
    assert model.training
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    outputs = session.run(None, {"input": torch.view_as_real(z).numpy()})
    for name, output, expected in zip(TRACED, outputs, model.eval()(z), strict=True):
        expected = torch.view_as_real(expected) if expected.is_complex() else expected
        assert_close(
            torch.as_tensor(output), expected, **CLOSE, msg=lambda text, n=name: f"{n}: {text}"
        )


def train_on_a_share(rank, folder):
    # Imported later, it would keep the group's threads alive, and they can abort the exit.
    importlib.import_module("torch.distributed.nn.functional")
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    torch.manual_seed(rank)  # so that the ranks start apart
    model = torch.nn.parallel.DistributedDataParallel(trained())
    z = batch()
    energy(model(z)).backward()
    torch.save((model.module.state_dict(), z, gradients(model)), folder / f"{rank}.pt")
    del model
    gc.collect()
    dist.destroy_process_group()


@pytest.mark.skipif(not dist.is_available(), reason="needs torch.distributed")
def test_distributed_gradients_are_the_mean_over_ranks(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))  # loopback
    torch.multiprocessing.spawn(train_on_a_share, (tmp_path,), nprocs=2)
    states, shares, grads = zip(
        *(torch.load(tmp_path / f"{rank}.pt") for rank in range(2)), strict=True
    )
    model = Everything().eval()
    model.load_state_dict(states[0])
    (sum(energy(model(z)) for z in shares) / 2).backward()
    assert_close(*states)
    assert_close(grads, (gradients(model),) * 2, **CLOSE)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu():
    names = [name for name in NAMES if "Dropout" not in name and name != "LSTM"]
    model, z = trained(names).double().train(), batch().to(torch.complex128)
    twin = copy.deepcopy(model).cuda()
    outputs = model(z), twin(z.cuda())
    for output in outputs:
        energy(output).backward()
    assert_close(*outputs, check_device=False)
    assert_close(gradients(model), gradients(twin), check_device=False)
    energy(Everything().cuda()(batch().cuda())).backward()  # the layers that draw masks
