"""The search for a Gaussian posterior with a small PAC-Bayes bound.

The bound holds for all posteriors at once, so nothing here can make it false, and shortcuts are
safe. The certificate is computed afresh from the result.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from argand.blas import one_blas_thread
from argand.bounds import kl_inverse
from argand.estimators.validation import Array

_SHARED_RANK = 192
_CLASS_RANK, _ALL_CLASS_RANKS = 128, 1280
_BASIS_ROWS = 6000  # enough to find the leading directions
_RIVALS = 6  # classes further down than this seldom win
_LEAST_LOG_VARIANCE = math.log(1e-5)
_NODES = torch.arange(-3.0, 3.1)


@dataclass(frozen=True)
class Sample:
    features: Tensor  # (rows, width)
    labels: Tensor
    shares: Tensor  # each row's weight; they sum to 1
    classes: int
    count: int  # independent rows or groups
    delta: float


@dataclass(frozen=True)
class Posterior:
    """See `GaussianHead`."""

    mean: Tensor
    directions: Tensor
    variances: Tensor
    bound: float  # an estimate
    curvature: Tensor  # (rows, classes): about how sharply each logit bends the bound, in nats


def shared_posterior(sample: Sample, steps: int) -> Posterior:
    """Fit one covariance for all classes, along the features' principal directions."""
    rows = sample.features[torch.randperm(len(sample.labels))[:_BASIS_ROWS]]
    strengths, directions = _principal(rows / torch.linalg.vector_norm(rows), _SHARED_RANK)
    mean = rows.new_zeros(sample.classes, rows.shape[1])
    return _descend(sample, mean, directions[None], 0.1 * sample.count * strengths[None], steps)


def refined_posterior(sample: Sample, start: Posterior, steps: int) -> Posterior:
    """Fit each class's own covariance, along the directions of the rows near its boundary.

    Two classes have one boundary, so they keep one covariance.
    """
    curvatures = start.curvature.T[:1] if sample.classes == 2 else start.curvature.T
    rank = max(1, min(_CLASS_RANK, _ALL_CLASS_RANKS // len(curvatures)))
    bases = []
    for curvature in curvatures:
        top, rows = curvature.topk(min(_BASIS_ROWS, math.ceil(2 * len(curvature) / sample.classes)))
        bases.append(_principal(sample.features[rows] * top.sqrt()[:, None], rank))
    strengths, directions = (torch.stack(parts) for parts in zip(*bases, strict=True))
    refined = _descend(sample, start.mean, directions, 0.15 * strengths, steps)
    return min(start, refined, key=lambda posterior: posterior.bound)


def _principal(rows: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The leading eigenvalues and eigenvectors of rowsᵀ·rows."""
    _, values, vectors = torch.svd_lowrank(rows, min(rank, *rows.shape), niter=1)
    return values.square(), vectors.T


def _descend(
    sample: Sample, start: Tensor, directions: Tensor, stiffness: Tensor, steps: int
) -> Posterior:
    """Minimise the bound by L-BFGS. `stiffness` guesses the Hessian along `directions`."""
    features, n = sample.features, sample.count
    covariances, _, width = directions.shape
    copies = sample.classes - 1 if covariances == 1 else 1
    squares = (directions.flatten(0, 1) @ features.T).square_().unflatten(0, stiffness.shape)
    rest = (torch.linalg.vector_norm(features, dim=1).square() - squares.sum(1)).clamp(min=1e-8)
    guess = 1 / (1 + stiffness)
    overhead = math.log(2 * math.sqrt(n) / sample.delta)
    best: Posterior | None = None

    def objective(point: Array) -> tuple[float, Array]:
        nonlocal best
        free = torch.tensor(point).to(features).requires_grad_()
        step, stretch = free.split([start.numel(), guess.numel()])
        # In these coordinates the Hessian is near the identity.
        step = step.view(covariances, -1, width)
        step = step + ((step @ directions.mT) * (guess.sqrt() - 1)[:, None]) @ directions
        mean = start + step.view_as(start)
        logs = guess.log() + stretch.view_as(guess) * math.sqrt(2 / copies)
        logs = logs.clamp(_LEAST_LOG_VARIANCE, 3)
        logits = (mean @ features.T).T
        deviations = (rest + (logs.exp()[:, None] @ squares)[:, 0]).sqrt().T.expand_as(logits)
        risk = sample.shares @ _rough_errors(logits, deviations, sample.labels)
        divergence = (mean.square().sum() + copies * (logs.exp() - 1 - logs).sum()) / 2
        q = min(max(risk.item(), 1e-9), 1 - 1e-6)
        p = min(kl_inverse(q, (max(divergence.item(), 0) + overhead) / n), 1 - 1e-9)
        # The gradient of p, from differentiating kl(q ‖ p) = (KL + overhead)/n.
        nats = n * math.log(p * (1 - q) / (q * (1 - p))) * risk + divergence
        gradient, pull = torch.autograd.grad(nats, [free, logits])
        if best is None or p < best.bound:
            curvature = pull.abs() / deviations.detach()
            best = Posterior(mean.detach(), directions, logs.detach().exp(), p, curvature)
        return n * p, gradient.double().cpu().numpy() * p * (1 - p) / (p - q)

    origin = np.zeros(start.numel() + guess.numel())
    options = {"maxfun": steps, "ftol": 2e-5, "gtol": 0}
    with one_blas_thread():
        minimize(objective, origin, jac=True, method="L-BFGS-B", options=options)
    assert best is not None
    return best


def _rough_errors(logits: Tensor, deviations: Tensor, labels: Tensor) -> Tensor:
    """A cheap, differentiable stand-in for `gaussian_argmax_error`."""
    own = labels[:, None]
    others = logits.scatter(1, own, -math.inf)
    rival_logits, rivals = others.topk(min(_RIVALS, logits.shape[1] - 1), dim=1)
    nodes = _NODES.to(logits)
    draws = logits.gather(1, own).T + nodes[:, None] * deviations.gather(1, own).T
    scores = (draws[:, None] - rival_logits.T.contiguous()) / deviations.gather(
        1, rivals
    ).T.contiguous()
    # The floors keep subnormal numbers, which are slow, out of both passes.
    wins = (0.5 + 0.5 * torch.erf(scores.clamp(-5, 6) / math.sqrt(2))).log().sum(1)
    return 1 - (-nodes.square() / 2).softmax(0) @ wins.clamp(min=-20).exp()
