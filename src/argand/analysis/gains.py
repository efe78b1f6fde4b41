"""Lipschitz constants and layers that several rules share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from argand.analysis.facts import AffineMap, NoRuleError
from argand.analysis.trace import SAMPLES
from argand.nn.windows import per_axis
from argand.norms import LinearMap


def real_view(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def averaging_gain(function: Callable[[Tensor], Tensor], like: Tensor) -> tuple[float, Tensor]:
    """The norm of an affine map whose weights have one sign, and the entries that it reads.

    Schur's test gives √(largest row sum · largest column sum). It is exact for selections,
    copies, and pools whose windows do not overlap.
    """

    def linear_part(parts: Tensor) -> Tensor:
        x = torch.view_as_complex(parts) if like.is_complex() else parts
        return real_view(function(x) - function(torch.zeros_like(x)))

    generator = torch.Generator().manual_seed(0)
    noise = torch.rand(real_view(like).shape, dtype=torch.float64, generator=generator)
    noise = noise.to(like.device)
    with torch.enable_grad():
        ones = torch.ones_like(noise, requires_grad=True)
        rows = linear_part(ones)
        (columns,) = torch.autograd.grad(rows.sum(), ones)
    # At some scale factors, the gradient of nearest interpolation is that of another map.
    moved = linear_part(noise)
    if not math.isclose(moved.sum(), (columns * noise).sum(), rel_tol=1e-12):
        columns = _copies(noise, moved)
    gain = math.sqrt(rows.detach().abs().max() * columns.abs().max()) if rows.numel() else 0.0
    return gain, columns != 0


def _copies(source: Tensor, result: Tensor) -> Tensor:
    """How often each entry of `source` occurs in `result`, which may hold only zeros besides."""
    ordered = result.flatten().sort().values
    counts = torch.searchsorted(ordered, source, right=True) - torch.searchsorted(ordered, source)
    if counts.sum() != result.count_nonzero():
        raise NoRuleError("its gradient does not agree with its values")
    return counts


def max_pool_gain(dims: int, kernel_size: Any, stride: Any, dilation: Any) -> float:
    """The root of the most windows that share one entry."""
    sizes = (per_axis(size, dims) for size in (kernel_size, stride or kernel_size, dilation))
    shares = (math.ceil(k * math.gcd(s, d) / s) for k, s, d in zip(*sizes, strict=True))
    return math.sqrt(math.prod(shares))


def normalization_gain(weight: Tensor | None, eps: float) -> float:
    """x ↦ γ·x/√(mean x² + ε) is steepest at 0."""
    largest = 1.0 if weight is None else float(weight.detach().abs().max())
    return largest / math.sqrt(eps) if eps > 0 and not math.isnan(largest) else math.inf


def blockwise(blocks: Tensor, entries: int, offset: float | None = None) -> AffineMap:
    """The layer that applies `(n, size, size)` blocks over and over, to `entries` in all."""
    copies = math.ceil(entries / (len(blocks) * blocks.shape[1]))
    return AffineMap(LinearMap(blocks, copies=copies), offset)


def sample_norm(batch: Tensor | Sequence[Tensor]) -> float:
    """The ℓ₂ norm of one sample of a traced batch whose samples are alike, rounded up."""
    parts = [batch] if isinstance(batch, Tensor) else batch
    norm = math.hypot(*(real_view(part.detach().cpu()).double().norm() for part in parts))
    return math.inf if math.isnan(norm) else norm / math.sqrt(SAMPLES) * (1 + 1e-6)
