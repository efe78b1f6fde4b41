"""From an analysis and a sample to the spectral bounds, certified and as published."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from argand import bounds
from argand.analysis.cosnet import cosnet_bounds
from argand.analysis.result import Analysis, Chain
from argand.bounds import Bound, LayerNorms, Network, published
from argand.errors import InputError

Rows = Tensor | ArrayLike


def error_bounds(
    analysis: Analysis,
    inputs: Rows,
    logits: Rows,
    labels: Rows,
    delta: float = 0.05,
    *,
    groups: ArrayLike | None = None,
    module: nn.Module | None = None,
) -> list[Bound]:
    """The certified bound on a classifier's error rate, then the papers' bounds as published.

    `logits` are the module's outputs on `inputs`, and `labels` their columns. Training rows will
    do. The published bounds are on the distance from the softmax to the one-hot label. Pass the
    `module` to add Xue et al.'s bound if it holds a CosNet, and `groups` if rows come in groups.
    """
    X, scores, y = _sample(analysis, inputs, logits, labels)
    if scores.ndim != 2 or np.iscomplexobj(scores) or scores.shape[1] < 2:
        raise InputError(f"logits must be real, with a column for each class; got {scores.shape}.")
    classes = scores.shape[1]
    if y.ndim != 1 or not np.isin(y, np.arange(classes)).all():
        raise InputError(f"labels must be one whole number from 0 to {classes - 1} for each row.")
    scores, is_label = scores.astype(float), y[:, None] == np.arange(classes)
    margins = scores[is_label] - np.where(is_label, -np.inf, scores).max(axis=1)
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    losses = np.linalg.norm(chances / chances.sum(axis=1, keepdims=True) - is_label, axis=1)
    certified = _certified(
        analysis, X, y, groups, delta, lambda net, d: bounds.margin_bound(net, margins, classes, d)
    )
    about = "the mean distance from the softmax to the one-hot label"
    printed = _published(analysis, X, float(losses.mean()), math.sqrt(2), delta, module, head=0.5)
    return [certified, *(replace(bound, about=f"{bound.about}: {about}") for bound in printed)]


def loss_bounds(
    analysis: Analysis,
    inputs: Rows,
    outputs: Rows,
    targets: Rows,
    loss_bound: float,
    delta: float = 0.05,
    *,
    groups: ArrayLike | None = None,
    module: nn.Module | None = None,
) -> list[Bound]:
    """As `error_bounds`, for the loss ‖output − target‖₂ clipped at `loss_bound`."""
    X, predicted, y = _sample(analysis, inputs, outputs, targets)
    if predicted.size != y.size:
        raise InputError(f"outputs have shape {predicted.shape}, and targets {y.shape}.")
    errors = predicted.reshape(len(X), -1).astype(complex) - y.reshape(len(X), -1)
    losses = np.hypot.reduce(np.abs(errors), axis=1)
    certified = _certified(
        analysis,
        X,
        y,
        groups,
        delta,
        lambda net, d: bounds.regression_bound(net, losses, loss_bound, d),
    )
    risk = float(np.minimum(losses, loss_bound).mean())
    return [certified, *_published(analysis, X, risk, loss_bound, delta, module, head=1.0)]


def _sample(analysis: Analysis, *columns: Rows) -> list[NDArray[Any]]:
    X, *others = arrays = [
        rows.numpy(force=True) if isinstance(rows, Tensor) else np.asarray(rows) for rows in columns
    ]
    if X.shape[1:] != analysis.input_shape or not len(X):
        raise InputError(
            f"The analysis is for rows of shape {analysis.input_shape}; got inputs of {X.shape}."
        )
    if any(array.shape[:1] != (len(X),) or not np.isfinite(array).all() for array in others):
        raise InputError(f"Expected a finite output and a target for each of the {len(X)} rows.")
    return arrays


def _certified(
    analysis: Analysis,
    X: NDArray[Any],
    y: NDArray[Any],
    groups: ArrayLike | None,
    delta: float,
    formula: Callable[[Network, float], Bound],
) -> Bound:
    gap = analysis.certified.gap or _gap_in_rows(X)
    if gap is None and bounds.weigh_evidence(X, y, groups).count < len(X):
        gap = "some rows are copies or come in groups, and the theorem needs independent rows"
    if gap:
        return _withheld(formula(_stand_in(len(X)), delta), gap)
    # A CosNet's width may be chosen on the rows, so each width w of Φ gets 1/(w(w + 1)) of δ.
    bounds.check_delta(delta)
    pairs = zip(analysis.layers, analysis.certified.layers, strict=True)
    widths = [layer.outputs for layer, norms in pairs if norms.output_norm is not None]
    share = math.prod(1 / (width * (width + 1)) for width in widths)
    bound = formula(_network(analysis, analysis.certified, X), share * delta)
    plain = "plain numbers in the module's code were not fitted to the rows; its tensors may be"
    return replace(bound, delta=delta, assumptions=(*bound.assumptions, plain))


def _published(
    analysis: Analysis,
    X: NDArray[Any],
    risk: float,
    loss_bound: float,
    delta: float,
    module: nn.Module | None,
    head: float,
) -> list[Bound]:
    """`head` is the Lipschitz constant of what follows the network in the loss."""
    chain, theorems = analysis.published, (published.iid_bound, published.sequential_bound)
    if gap := chain.gap or _gap_in_rows(X) or (None if chain.layers else analysis.certified.gap):
        return [_withheld(f(_stand_in(len(X)), risk, loss_bound, delta), gap) for f in theorems]
    network = _network(analysis, replace(chain, input_gain=head * chain.input_gain), X)
    found = [theorem(network, risk, loss_bound, delta) for theorem in theorems]
    return found if module is None else found + cosnet_bounds(module, X, risk, loss_bound, delta)


def _network(analysis: Analysis, chain: Chain, X: NDArray[Any]) -> Network:
    pieces = np.array_split(X, X.size // 2**20 + 1)
    wide = np.promote_types(X.dtype, np.float64)
    norm = math.hypot(*(np.linalg.norm(piece.astype(wide).ravel()) for piece in pieces))
    data_norm = chain.input_gain * norm * (1 + 1e-9) + math.sqrt(len(X)) * chain.input_offset
    return Network(chain.layers, analysis.width, data_norm, len(X))


def _gap_in_rows(X: NDArray[Any]) -> str | None:
    return None if np.isfinite(X).all() else "some rows have gaps, so the data has no norm"


def _stand_in(n: int) -> Network:
    """A network to run a formula on for its name, its subject and its checks of the arguments."""
    return Network([LayerNorms(1.0, 1.0)], 1, 1.0, n)


def _withheld(bound: Bound, reason: str) -> Bound:
    return replace(bound, value=None, terms={}, reason=reason)
