"""The lower bound: Lanczos iteration for the vector that a map stretches most."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import eigh_tridiagonal
from torch import Tensor

from argand.norms.action import Action
from argand.norms.linear import LinearMap

# From a random start, this many steps come within 1e-4 of the norm whatever the spectrum's gaps.
_MAX_STEPS = 500
_BASIS_BYTES = 2**29


def stretch(operator: LinearMap, signal: Tensor) -> Tensor:
    """‖Ax‖/‖x‖ in the precision of x, differentiable in the kernel."""
    ratio: Tensor = Action(operator, signal.dtype)(signal).norm() / signal.norm()
    return ratio


def top_signal(
    operator: LinearMap, start: Tensor, residual: float = 1e-5, max_steps: int = _MAX_STEPS
) -> Tensor:
    """The right singular vector of the largest singular value, as nearly as `start` leads to it.

    The basis is not reorthogonalised: orthogonality is only lost once a vector has converged.
    """
    action, first = Action(operator, torch.float32), _as_vector(start.float())

    def apply(vector: Tensor) -> Tensor:
        return _as_vector(action.adjoint(action(_as_signal(vector, operator))))

    alphas, betas, basis = [], [], []
    # Half precision moves the final ‖Ax‖/‖x‖ by its square, about 1e-7. The scale avoids underflow.
    scale, room = math.sqrt(len(first)), _BASIS_BYTES // (2 * len(first))
    for step, (vector, alpha, beta) in enumerate(_lanczos(apply, first), 1):
        alphas.append(alpha)
        betas.append(beta)
        if step <= room:
            basis.append((scale * vector).half())
        last = step == max_steps or not beta > residual * alphas[0]
        if last or step % 2 == 0:
            value, weights = _top_ritz_pair(alphas, betas)
            if last or beta * abs(weights[-1]) <= residual * value:
                break
    vectors = iter(basis) if step <= room else (v for v, _, _ in _lanczos(apply, first))
    top = torch.zeros_like(first)
    for weight, vector in zip(weights.tolist(), vectors, strict=False):
        top.add_(vector, alpha=weight)
    return _as_signal(top / top.norm(), operator)


def _lanczos(
    apply: Callable[[Tensor], Tensor], start: Tensor
) -> Iterator[tuple[Tensor, float, float]]:
    vector, previous, beta = start / math.sqrt(_dot(start, start)), start, 0.0
    while True:
        following = apply(vector).sub_(previous, alpha=beta)
        alpha = _dot(following, vector)
        following.sub_(vector, alpha=alpha)
        beta = math.sqrt(_dot(following, following))
        yield vector, alpha, beta
        vector, previous = following.div_(beta), vector


def _dot(a: Tensor, b: Tensor) -> float:
    # BLAS adds in sequence, and loses digits on a long vector. `sum` adds in a tree.
    return float(a @ b if len(a) < 2**16 else (a * b).sum())


def _top_ritz_pair(alphas: list[float], betas: list[float]) -> tuple[float, NDArray[np.float64]]:
    top = len(alphas) - 1
    values, vectors = eigh_tridiagonal(
        alphas, betas[:-1], select="i", select_range=(top, top), check_finite=False
    )
    return values[0], vectors[:, 0]


def _as_vector(signal: Tensor) -> Tensor:
    return signal.movedim(1, -1).reshape(-1)


def _as_signal(vector: Tensor, operator: LinearMap) -> Tensor:
    _, channels, *sizes = operator.signal_shape
    return vector.view(1, *sizes, channels).movedim(-1, 1)
