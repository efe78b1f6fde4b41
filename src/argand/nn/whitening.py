"""Whitening, the step that batch, group and layer norm share (Trabelsi et al., 2018)."""

import torch
from torch import Tensor

from argand.errors import InputError
from argand.nn.covariance import inverse_root
from argand.nn.kernels.dispatch import accelerated, load
from argand.nn.parts import from_parts, to_parts

Moments = tuple[Tensor, Tensor]  # means (..., 2) and covariances (..., 2, 2)


def whiten(
    z: Tensor,
    weight: Tensor,
    bias_parts: Tensor,
    eps: float,
    groups: int | None = None,
    moments: Moments | None = None,
) -> tuple[Tensor, ...]:
    """Γ·(V + εI)^(−½)·(z − μ) + β on `(N, C, ...)`, then μ and V, with a row for each group.

    Γ is `(C, 2, 2)` and β is `(C, 2)`. The moments are each channel's over the batch, or with
    `groups` those of each group of channels in each sample, unless `moments` supplies them.
    """
    # The kernels check no index, and a user may have replaced any of these tensors.
    channels, pairs = z.shape[1], [(bias_parts, weight), *([moments] if moments else [])]
    for vectors, matrices in pairs:
        if vectors.shape != (channels, 2) or matrices.shape != (channels, 2, 2):
            raise InputError(
                f"Each of the {channels} features needs a 2×2 weight and running variance, and a "
                f"complex bias and running mean; got shapes {tuple(matrices.shape)} and "
                f"{tuple(vectors.shape[:-1])}"
            )
    return accelerated(
        lambda z, weight, bias: _whiten(z, weight, bias, eps, groups, moments),
        lambda *inputs: load("whitening").whiten(*inputs, eps, groups, moments),
        z,
        weight,
        bias_parts,
    )


def whitening_matrix(covariance: Tensor, eps: float) -> Tensor:
    """(V + εI)^(−½) for covariances `(..., 2, 2)`."""
    rr, ri, _, ii = covariance.flatten(-2).unbind(-1)
    rr, ri, ii = inverse_root(rr, ri, ii, eps)
    return torch.stack((rr, ri, ri, ii), dim=-1).view(covariance.shape)


def _whiten(
    z: Tensor,
    weight: Tensor,
    bias_parts: Tensor,
    eps: float,
    groups: int | None,
    moments: Moments | None,
) -> tuple[Tensor, ...]:
    parts = to_parts(z)
    grouping = (z.shape[1], 1) if groups is None else (groups, z.shape[1] // groups)
    # Two planes of (samples, groups, channels of a group, positions).
    x = parts.unsqueeze(2).flatten(2, -2).unflatten(1, grouping).movedim(-1, 0)
    # In single precision, ε is lost in the rounding of a nearly rank-one covariance.
    wide = x.dtype if x.is_mps else torch.float64
    axes = (-4, -2, -1) if groups is None else (-2, -1)
    if moments is None:
        mean = x.to(wide).mean(axes, keepdim=True)
        re, im = x.to(wide) - mean
        rr, ri, ii = (product.mean(axes) for product in (re * re, re * im, im * im))
        covariance = torch.stack((rr, ri, ri, ii), dim=-1).view(-1, grouping[0], 2, 2)
    else:
        mean, covariance = moments[0].T[:, None, :, None, None], moments[1].to(wide)[None]
    root = whitening_matrix(covariance, eps)[:, :, None, None]
    matrix = (weight.unflatten(0, grouping).unsqueeze(-1) * root).sum(-2).unsqueeze(3).to(x.dtype)
    re, im = (x - mean.to(x.dtype)).unsqueeze(-1)
    shift = bias_parts.view(*grouping, 1, 2).to(x.dtype)
    result = from_parts((matrix[..., 0] * re + matrix[..., 1] * im + shift).reshape(parts.shape))
    return result, mean.detach().flatten(1).T, covariance.detach().flatten(0, 1)
