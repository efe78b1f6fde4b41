"""A network trained with complexPyTorch, beside its conversion: outputs must agree."""

import torch
from complexPyTorch import complexLayers as cp

from argand import nn
from benchmarks.timing import Row, interleaved, main


def networks():
    real = torch.nn
    pairs = [
        (cp.ComplexConv2d(3, 8, 5), nn.Conv2d(3, 8, 5)),
        (cp.ComplexBatchNorm2d(8), nn.BatchNorm2d(8)),
        (cp.ComplexReLU(), nn.CReLU()),
        (cp.ComplexMaxPool2d(2), nn.MaxPool2d(2)),
        (cp.ComplexDropout2d(0.1), nn.Dropout2d(0.1)),
        (cp.ComplexConvTranspose2d(8, 4, 3), nn.ConvTranspose2d(8, 4, 3)),
        (cp.NaiveComplexBatchNorm2d(4), nn.Split(real.BatchNorm2d(4), real.BatchNorm2d(4))),
        (real.Flatten(), real.Flatten()),
        (cp.ComplexLinear(1024, 32), nn.Linear(1024, 32)),
        (cp.ComplexBatchNorm1d(32), nn.BatchNorm1d(32)),
        (cp.ComplexLinear(32, 10), nn.Linear(32, 10)),
    ]
    return [real.Sequential(*layers) for layers in zip(*pairs, strict=True)]


def measure(data):
    torch.manual_seed(0)
    old, new = networks()
    z, labels = torch.randn(64, 3, 32, 32, dtype=torch.complex64), torch.randint(10, (64,))
    optimizer = torch.optim.Adam(old.parameters(), 0.01)
    for _ in range(10):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(old(z).abs(), labels).backward()
        optimizer.step()
    new.load_state_dict(nn.from_complexpytorch(old.state_dict()))
    with torch.no_grad():
        z = torch.randn_like(z)
        expected = old.eval()(z)
        gap = (new.eval()(z) - expected).abs().max() / expected.abs().max()
        assert gap < 1e-4, f"the converted network differs by {gap:.1e}"
        timings = interleaved({"argand": lambda: new(z), "complexPyTorch": lambda: old(z)})
    yield Row("Converted CNN, inference, 64×3×32×32", timings, f"outputs agree to {gap:.0e}")


if __name__ == "__main__":
    main(measure)
