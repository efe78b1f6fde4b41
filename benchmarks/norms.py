"""Operator norms beside ARPACK and a dense matrix, and what analysis adds to training."""

import math

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, eigsh
from threadpoolctl import threadpool_limits
from torch.nn import functional as F

import argand
from argand.analysis import ComplexityPenalty, Tracker
from argand.norms import linear_map
from argand.norms.action import Action
from benchmarks.resnet import ResNet18
from benchmarks.timing import Row, interleaved, main

LAYERS = {
    "complex 3→10, 5×5 on 32×32": (lambda: argand.nn.Conv2d(3, 10, 5), (3, 32, 32)),
    "complex 3→10, 5×5 on 128×128": (lambda: argand.nn.Conv2d(3, 10, 5), (3, 128, 128)),
    "complex 16→32, 9 taps on 1,000": (lambda: argand.nn.Conv1d(16, 32, 9), (16, 1000)),
    "real 64→64, 3×3 on 56×56": (lambda: torch.nn.Conv2d(64, 64, 3, padding=1), (64, 56, 56)),
}


def arpack(gram, size, dtype):
    """A residual of 2e-4 on A*A is what holds the norm to 1e-4. It gives no upper bound."""
    operator = LinearOperator((size, size), gram, dtype=dtype)
    start = np.random.default_rng(0).normal(size=size).astype(dtype)
    return math.sqrt(eigsh(operator, 1, which="LA", tol=2e-4, v0=start)[0][0])


def arpack_on_torch(layer, shape):
    """A*A from torch's convolution and its transpose, in the layer's own precision."""
    weight, dims = layer.weight.detach(), len(shape) - 1
    conjugate = weight.conj().resolve_conj()
    convolve, spread = getattr(F, f"conv{dims}d"), getattr(F, f"conv_transpose{dims}d")

    def gram(vector):
        image = convolve(torch.from_numpy(vector).view(1, *shape), weight, padding=layer.padding)
        return spread(image, conjugate, padding=layer.padding).numpy().ravel()

    return arpack(gram, math.prod(shape), weight.numpy().dtype)


def arpack_on_argand(layer, shape):
    """A*A from the faster real form that argand uses itself, so only the solvers differ."""
    operator = linear_map(layer, shape).in_double()
    action, (_, channels, *sizes) = Action(operator, torch.float32), operator.signal_shape

    def gram(vector):
        signal = torch.from_numpy(vector).view(1, *sizes, channels).movedim(-1, 1)
        return action.adjoint(action(signal)).movedim(1, -1).reshape(-1).numpy()

    return arpack(gram, math.prod(operator.signal_shape), np.float32)


def dense(layer, shape):
    """Chen et al.'s way: the top eigenvalue of A*A, from the whole matrix."""
    basis = torch.eye(math.prod(shape), dtype=torch.complex64).view(-1, *shape)
    matrix = F.conv2d(basis, layer.weight.detach()).flatten(1)
    return math.sqrt(torch.linalg.eigvalsh(matrix @ matrix.mH)[-1])


def norm_rows(name, layer, shape):
    def ours():
        return argand.operator_norm(layer, shape)

    peers = {
        "ARPACK, torch's convolution": lambda: arpack_on_torch(layer, shape),
        "ARPACK, argand's convolution": lambda: arpack_on_argand(layer, shape),
    }
    norm, timings = ours(), interleaved({"argand": ours} | peers, rounds=3)
    for peer, run in peers.items():
        note = f"apart by {norm.lower / run() - 1:.0e}; upper/lower {norm.upper / norm.lower:.3f}"
        yield Row(f"Norm, {name}", {key: timings[key] for key in ("argand", peer)}, note)


def training_rows():
    net = argand.models.ComplexCNN((1, 28, 28), 10)
    images, labels = torch.rand(60_000, 1, 28, 28), torch.randint(10, (60_000,))
    optimizer = torch.optim.SGD(net.parameters(), 0.01, momentum=0.9)

    def train(rows):
        for x, y in zip(images[:rows].split(1024), labels[:rows].split(1024), strict=True):
            optimizer.zero_grad()
            F.cross_entropy(net(x), y).backward()
            optimizer.step()

    tracker, penalty = Tracker(net, images), ComplexityPenalty(net, images)
    timings = interleaved({"argand": tracker.record, "one epoch": lambda: train(60_000)}, rounds=3)
    share = timings["argand"].seconds / timings["one epoch"].seconds
    yield Row(
        "Tracker, the paper's CNN on 60,000 28×28 images", timings, f"{share:.1%} of an epoch"
    )
    contenders = {"argand": lambda: penalty().backward(), "one step": lambda: train(1024)}
    yield Row("Complexity penalty and its gradient, the same CNN", interleaved(contenders))


def measure(data):
    torch.manual_seed(0)
    for name, (build, shape) in LAYERS.items():
        # SciPy's BLAS threads would spin against torch's, which slows ARPACK tenfold.
        with threadpool_limits(1, user_api="blas"):
            rows = list(norm_rows(name, build(), shape))
        yield from rows
    layer, shape = argand.nn.Conv2d(3, 10, 5), (3, 32, 32)
    contenders = {
        "argand": lambda: argand.operator_norm(layer, shape),
        "dense matrix": lambda: dense(layer, shape),
    }
    yield Row("Norm, complex 3→10, 5×5 on 32×32", interleaved(contenders, rounds=1))
    wide, resnet = argand.nn.Conv2d(64, 64, 3, padding=1), ResNet18()
    alone = {
        "Norm, complex 64→64, 3×3 on 224×224": lambda: argand.operator_norm(wide, (64, 224, 224)),
        "analyze, ResNet-18 on 32×32": lambda: argand.analyze(resnet, torch.zeros(1, 3, 32, 32)),
    }
    for name, run in alone.items():
        yield Row(name, interleaved({"argand": run}, rounds=1))
    yield from training_rows()


if __name__ == "__main__":
    main(measure)
