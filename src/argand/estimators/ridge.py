"""Ridge regression with its penalty chosen by leave-one-out error, for any number of rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional as F

from argand.nn.linear import real_linear
from argand.progress import track

# In units of a row's mean squared norm, after centring.
PENALTIES = (3e-3, 1e-2, 3e-2, 0.1, 0.3, 1.0, 3.0, 10.0)

_PROBE = 640  # rows on which penalties are compared, and leave-one-out outputs are given
_BLOCK = 1024  # rows of features, or of a Gram matrix, made at once

Features = Callable[[Tensor], Tensor]  # row numbers to a new (rows, p) tensor


@dataclass(frozen=True)
class Ridge:
    weight: Tensor  # (outputs, p)
    bias: Tensor  # (outputs,)
    penalty: float
    rows: Tensor  # all row numbers, or a random sample of them
    held_out: Tensor  # for each of `rows`, the outputs of the fit that leaves it out


def fit_ridge(features: Features, targets: Tensor, penalties: Sequence[float] = PENALTIES) -> Ridge:
    """Fit real `(n, outputs)` targets, or class indices, whose outputs become calibrated logits.

    The work is done in the precision of the features. With more rows than features, it takes
    them a block at a time, so that memory does not grow with n.
    """
    classes = not targets.is_floating_point()
    order = torch.randperm(len(targets), device=targets.device)
    probe = features(order[:_PROBE])
    values = (F.one_hot(targets) if classes else targets)[order].to(probe.dtype)
    if len(order) <= _PROBE:
        ridge = _by_spectrum(probe, values, penalties, classes, tolerance=0.0)
    else:
        penalty = penalties[0]
        if len(penalties) > 1:
            # The best penalty is a ratio of noise to signal, which does not depend on n. Among
            # near ties the largest is the safest to carry over to more rows.
            sample = zeros(probe, *probe.shape).copy_(probe), values[:_PROBE]
            penalty = _by_spectrum(*sample, penalties, classes, tolerance=0.01).penalty
        later = track(order[_PROBE:].split(_BLOCK), "Fitting")
        solve = _dual if len(order) <= probe.shape[1] else _primal
        ridge = solve(probe, map(features, later), values, penalty)
    ridge = replace(ridge, rows=order[ridge.rows])
    return _calibrated(ridge, targets[ridge.rows]) if classes else ridge


def left_out_error(x: Tensor, labels: Tensor, penalty: float) -> float:
    """The squared error of a fit to these few rows' classes, with each row left out in turn."""
    y = F.one_hot(labels).to(x.dtype)
    return float(_shortfalls(y - _dual(x, [], y, penalty).held_out, y).square().sum())


def zeros(like: Tensor, *shape: int) -> Tensor:
    """`like.new_zeros(shape)`. NumPy asks Linux for huge pages, which fill several times faster."""
    if not like.is_cpu:
        return like.new_zeros(shape)
    return torch.from_numpy(np.zeros(shape, like.numpy(force=True).dtype))


def _by_spectrum(
    x: Tensor, y: Tensor, penalties: Sequence[float], classes: bool, tolerance: float
) -> Ridge:
    """One eigendecomposition gives the leave-one-out residuals of every penalty."""
    center, gram, unit = _centered_gram(x)
    spectrum, basis = torch.linalg.eigh(gram)
    shifts = y.new_tensor(penalties)[:, None] * unit
    inverse = 1 / (spectrum.clamp(min=0) + shifts)
    dual = basis @ (inverse[:, :, None] * (basis.T @ (y - y.mean(0))))
    diagonal = inverse @ basis.square().T - 1 / (len(x) * (unit + shifts))
    residuals = dual / diagonal.clamp(min=torch.finfo(x.dtype).tiny)[:, :, None]
    errors = _shortfalls(residuals, y) if classes else residuals
    scores = errors.square().sum((1, 2)).tolist()
    good = [i for i, score in enumerate(scores) if not score > min(scores) * (1 + tolerance)]
    best = max(good, key=penalties.__getitem__)
    return _ridge(dual[best].T @ x, center, y, penalties[best], residuals[best])


def _shortfalls(residuals: Tensor, one_hot: Tensor) -> Tensor:
    """An output beyond its class's target is no error."""
    return (residuals * (2 * one_hot - 1)).relu()


def _dual(probe: Tensor, later: Iterable[Tensor], y: Tensor, penalty: float) -> Ridge:
    x = zeros(probe, len(y), probe.shape[1])
    # The probe goes last, where the inverse's diagonal needs only a corner of the factor.
    x[-len(probe) :], filled = probe, 0
    for block in later:
        x[filled : filled + len(block)] = block
        filled += len(block)
    center, gram, unit = _centered_gram(x)
    factor, penalty = _cholesky(gram, penalty, unit)
    dual = _solve(factor, (y - y.mean(0)).roll(-len(probe), 0))
    identity = torch.eye(len(probe)).to(probe)
    inverse = torch.linalg.solve_triangular(factor[filled:, filled:], identity, upper=False)
    diagonal = inverse.square().sum(0) - 1 / (len(x) * unit * (1 + penalty))
    return _ridge(dual.T @ x, center, y, penalty, dual[filled:] / diagonal[:, None])


def _primal(probe: Tensor, later: Iterable[Tensor], y: Tensor, penalty: float) -> Ridge:
    pivot, centered = probe.mean(0), y - y.mean(0)
    probe -= pivot  # near the true centre, so that correcting for it loses no digits
    scatter = zeros(probe, len(pivot), len(pivot))
    _add_gram(scatter, probe.T)
    total, moments, done = probe.sum(0), probe.T @ centered[: len(probe)], len(probe)
    for block in later:
        block -= pivot
        _add_gram(scatter, block.T)
        total += block.sum(0)
        moments += block.T @ centered[done : done + len(block)]
        done += len(block)
    scatter.addr_(total, total, alpha=-1 / done)
    factor, penalty = _cholesky(scatter, penalty, float(scatter.trace()) / done or 1.0)
    weight = _solve(factor, moments)
    probe -= total / done
    whitened = torch.linalg.solve_triangular(factor, probe.T, upper=False)
    slack = (1 - 1 / done - whitened.square().sum(0)).clamp(min=torch.finfo(y.dtype).eps)
    residuals = (centered[: len(probe)] - probe @ weight) / slack[:, None]
    return _ridge(weight.T, pivot + total / done, y, penalty, residuals)


def _ridge(weight: Tensor, center: Tensor, y: Tensor, penalty: float, residuals: Tensor) -> Ridge:
    rows = torch.arange(len(residuals), device=y.device)
    return Ridge(weight, y.mean(0) - weight @ center, penalty, rows, y[rows] - residuals)


def _centered_gram(x: Tensor) -> tuple[Tensor, Tensor, float]:
    """Centre `x` in place. Gives the centre, the Gram matrix, and the unit of the penalty.

    Centring leaves the constant vector with the eigenvalue 0. It is given the eigenvalue `unit`
    instead, so that its share of the inverse is known and small.
    """
    center = x.mean(0)
    gram = zeros(x, len(x), len(x))
    _add_gram(gram, x.sub_(center))
    unit = float(gram.trace()) / len(x) or 1.0
    return center, gram.add_(unit / len(x)), unit


def _add_gram(gram: Tensor, x: Tensor) -> None:
    """Add x xᵀ to the lower triangle, which is all that `eigh` and `cholesky` read."""
    x = x.contiguous()
    step = min(max(len(x) // 8, 160), _BLOCK // 2)
    for start in range(0, len(x), step):
        stop = start + step
        gram[start:stop, :stop] += real_linear(x[start:stop], x[:stop])


def _cholesky(gram: Tensor, penalty: float, unit: float) -> tuple[Tensor, float]:
    """The factor of the penalised matrix, with the penalty raised if rounding swamps it."""
    gram.diagonal().add_(penalty * unit)
    factor, failed = zeros(gram, *gram.shape), gram.new_zeros((), dtype=torch.int32)
    # Transposed, both are in LAPACK's order.
    torch.linalg.cholesky_ex(gram.T, upper=True, out=(factor.T, failed))
    if not failed or not gram.isfinite().all():
        return factor, penalty
    return _cholesky(gram, 10 * penalty, unit)


def _solve(factor: Tensor, values: Tensor) -> Tensor:
    """As `torch.cholesky_solve`, which would copy the factor."""
    half = torch.linalg.solve_triangular(factor, values, upper=False)
    solution: Tensor = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return solution


def _calibrated(ridge: Ridge, labels: Tensor) -> Ridge:
    """Scale the outputs so that their softmax fits the left-out rows best."""
    outputs, labels = ridge.held_out.double().cpu(), labels.cpu()
    # Laplace's rule: even a perfect record leaves a chance of 1/(n + 2) of a mistake.
    smoothing = 2 / (len(labels) + 2)

    def log_loss(gain: float) -> float:
        return float(F.cross_entropy(gain * outputs, labels, label_smoothing=smoothing))

    gain = minimize_scalar(log_loss, bounds=(0.1, 100), options={"xatol": 0.01}).x
    return replace(
        ridge, weight=gain * ridge.weight, bias=gain * ridge.bias, held_out=gain * ridge.held_out
    )
