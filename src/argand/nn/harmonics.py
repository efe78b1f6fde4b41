"""The spectral kernel map of a signal's patches, pooled over position.

For a filter ω and the patch v at each place, the response is u = ω·v and its phasor z = e^{iu}.
The statistics are the means of z, z² and z⁴, and the largest and least u. The means sample the
characteristic function of the patches, so they describe how patches are distributed, wherever in
the signal they lie.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from argand.nn.kernels import harmonics as loops
from argand.nn.kernels.arrays import Array, to_array
from argand.nn.kernels.dispatch import accelerated
from argand.nn.kernels.harmonics import FILTERS, HARMONICS, STATISTICS
from argand.nn.kernels.threads import in_torch_threads


class Plan(NamedTuple):
    """Where each group of filters finds its patches, as offsets into a row of running sums.

    Tap t of the patch at a place is Σₖ factors[k] · sums[place + taps[t] + corners[k]].
    """

    places: Any  # ascending within a group; group g has places[bounds[g] : bounds[g + 1]]
    bounds: Any  # (groups + 1,)
    taps: Any  # (groups, TAPS), ascending
    corners: Any  # (groups, terms)
    factors: Any  # (groups, terms)
    floors: Any  # (groups,): where positive, patches are standardised, with this added variance


def pooled_harmonics(sums: Tensor, present: Tensor, plan: Plan, weights: Tensor) -> Tensor:
    """The `(n, groups, STATISTICS, FILTERS)` statistics over the places that are `present`.

    `weights` is `(groups, TAPS, FILTERS)`. A group with no place present gives zeros.
    """

    def definition(weights: Tensor) -> tuple[Tensor]:
        groups = []
        for group, filters in enumerate(weights):
            places = plan.places[plan.bounds[group] : plan.bounds[group + 1]]
            patches = sums[
                :, places[:, None, None] + plan.taps[group, :, None] + plan.corners[group]
            ]
            patches = patches @ plan.factors[group]
            patches = (patches * _gains(patches, plan.floors[group])).to(filters.dtype)
            groups.append(_statistics(patches @ filters, present[:, places, None]))
        return (torch.stack(groups, 1),)

    def kernel(weights: Tensor) -> Any:
        arrays = to_array(sums), to_array(present), Plan(*map(to_array, plan)), to_array(weights)

        def by_rows(loop: Callable[..., None], shape: tuple[int, ...], *more: Array) -> Tensor:
            out = torch.empty(len(sums), *shape, dtype=torch.float32)
            arguments = (*arrays, *more, out.flatten(2).numpy())
            in_torch_threads(
                lambda *rows: loop(*rows, *arguments), len(out), torch.get_num_threads()
            )
            return out

        def pullback(grad: Tensor, weights: Tensor) -> list[Tensor]:
            return [by_rows(loops.pool_gradient, weights.shape, to_array(grad.flatten(2))).sum(0)]

        return (by_rows(loops.pool, (len(weights), STATISTICS, FILTERS)),), pullback

    weights = _centered(weights, plan.floors)
    if sums.requires_grad or weights.dtype != torch.float32 or not len(sums):
        return definition(weights)[0]
    return accelerated(definition, kernel, weights)[0]


def responses(patches: Tensor, floors: Tensor, weights: Tensor) -> Tensor:
    """The responses of each group's filters to its `(groups, count, TAPS)` patches."""
    return (patches * _gains(patches, floors[:, None, None])) @ _centered(weights, floors)


def _centered(weights: Tensor, floors: Tensor) -> Tensor:
    """Taking the mean from a filter does what taking it from every patch would."""
    return weights - weights.mean(1, keepdim=True) * (floors > 0)[:, None, None]


def _gains(patches: Tensor, floor: Tensor) -> Tensor:
    variance = (patches - patches.mean(-1, keepdim=True)).square().mean(-1, keepdim=True)
    return torch.where(floor > 0, variance + floor, 1).rsqrt()


def _statistics(u: Tensor, present: Tensor) -> Tensor:
    count = present.sum(1)
    means = [
        (part(2**k * u) * present).sum(1) / count.clamp(min=1)
        for k in range(HARMONICS)
        for part in (torch.cos, torch.sin)
    ]
    largest = u.masked_fill(~present, -torch.inf).max(1).values
    least = u.masked_fill(~present, torch.inf).min(1).values
    return torch.stack([*means, largest, least], 1).masked_fill(count[:, None] == 0, 0)
