"""A bank of dilated frequency filters whose phasors are pooled over a series or an image."""

import itertools
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from argand.nn.gaps import before_end, bridge_gaps
from argand.nn.harmonics import Plan, pooled_harmonics
from argand.nn.kernels.harmonics import FILTERS, STATISTICS, TAPS

MOST_MIXED = 3  # channels that one group reads


class HarmonicBank(nn.Module):
    """Real `(N, channels, *sizes)`, with `dims` of 1 or 2, to `(N, out_features)` statistics.

    Filters come in groups of 32 that share their patches. A group mixes a few channels of one
    view of the input: the values, their differences along an axis, or the root of the size of
    those differences. Its patches are 9 (or 3×3) adjacent boxes of `dilation` samples a side, each
    averaged, with zeros beyond the ends. `pooled_harmonics` gives the statistics of each filter.

    NaN marks a gap, or the padding after a short series. Gaps are bridged, and only patches that
    are centred on a real sample are pooled. A new bank is blank: an estimator draws its filters.
    """

    views: Tensor  # (groups,): 0 for values, 1 + axis for differences, 1 + dims + axis for roots
    channels: Tensor  # (groups, mixed): the channels that a group reads
    mixing: Tensor  # (groups, mixed): their weights
    dilations: Tensor  # (groups,)
    windows: Tensor  # (groups, dims, 3): places left out at the start and at the end, and a stride
    floors: Tensor  # (groups,): see `Plan`
    knees: Tensor  # (channels,): roots are √(|difference| + knee) − √knee, so their slope is finite

    def __init__(self, in_channels: int, groups: int, dims: int = 1) -> None:
        super().__init__()
        self.dims, self.out_features = dims, groups * STATISTICS * FILTERS
        mixed = min(in_channels, MOST_MIXED)
        self.frequencies = nn.Parameter(torch.zeros(groups, TAPS, FILTERS))
        self.register_buffer("views", torch.zeros(groups, dtype=torch.long))
        self.register_buffer("channels", torch.zeros(groups, mixed, dtype=torch.long))
        self.register_buffer("mixing", torch.ones(groups, mixed))
        self.register_buffer("dilations", torch.ones(groups, dtype=torch.long))
        self.register_buffer("windows", torch.tensor([0, 0, 1]).repeat(groups, dims, 1))
        self.register_buffer("floors", torch.zeros(groups))
        self.register_buffer("knees", torch.ones(in_channels))

    def forward(self, x: Tensor) -> Tensor:
        return self.for_sizes(x.shape[2:])(x)

    def for_sizes(self, sizes: torch.Size) -> Callable[[Tensor], Tensor]:
        """`forward` with its plan made once, for many batches of these `sizes`."""
        plan = self.plan(sizes)

        def statistics(x: Tensor) -> Tensor:
            assert x.shape[2:] == sizes
            return pooled_harmonics(*self.running_sums(x), plan, self.frequencies).flatten(1)

        return statistics

    @property
    def reach(self) -> int:
        """The number of boxes on each side of a patch's centre."""
        return 4 if self.dims == 1 else 1

    def running_sums(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The padded views, summed along each axis so that a box costs only its corners.

        Gives them as one flat row for each sample, and which places of one view are present.
        """
        if x.shape[1] != len(self.knees):
            raise ValueError(f"Expected {len(self.knees)} channels, got {x.shape[1]}.")
        present = ~x.isnan()
        gaps = not present.all()
        present = present.any(1)
        x = bridge_gaps(x) if gaps else x
        axes = range(2, x.dim())
        steps = [x.diff(dim=axis, append=x.narrow(axis, -1, 1)) for axis in axes]
        knees = self.knees.view(-1, *[1] * self.dims)
        views = torch.cat([x, *steps, *((s.abs() + knees).sqrt() - knees.sqrt() for s in steps)], 1)
        if gaps:
            views = views * before_end(present)[:, None]
        padding = (self._margin(),) * (2 * self.dims)
        sums = F.pad(views, padding)
        for axis in axes:
            sums = sums.cumsum(axis, dtype=torch.float64)
        return sums.flatten(1), F.pad(present, padding).flatten(1)

    def plan(self, sizes: torch.Size) -> Plan:
        """Where the patches of an input of these `sizes` lie in its `running_sums`."""
        if len(sizes) != self.dims or 0 in sizes:
            raise ValueError(f"Expected {self.dims} axes after the channels, got {tuple(sizes)}.")
        self._check_buffers()
        margin, dilations, device = self._margin(), self.dilations[:, None], self.dilations.device
        padded = [size + 2 * margin for size in sizes]
        pitch = torch.tensor([math.prod(padded[axis + 1 :]) for axis in range(self.dims)])

        def grid(*values: int) -> Tensor:
            return torch.tensor(list(itertools.product(values, repeat=self.dims)))

        # The places of all groups at once: each is numbered within its group, axis by axis.
        lead, trail, stride = self.windows.unbind(-1)
        size = torch.tensor(sizes, device=device)
        lead = torch.minimum(lead, size - 1)
        counts = ((size - lead - trail).clamp(min=1) + stride - 1) // stride
        bounds = F.pad(counts.prod(1).cumsum(0), (1, 0))
        group = torch.repeat_interleave(counts.prod(1))
        number = torch.arange(len(group), device=device) - bounds[group]
        places = torch.zeros_like(number)
        for axis in reversed(range(self.dims)):
            count = counts[group, axis]
            position = lead[group, axis] + stride[group, axis] * (number % count)
            places, number = places + (margin + position) * int(pitch[axis]), number // count

        taps = dilations * (grid(*range(-self.reach, self.reach + 1)) @ pitch).to(device)
        box = dilations * (grid(0, 1) @ pitch).to(device) - (dilations // 2 + 1) * int(pitch.sum())
        planes = (self.views[:, None] * len(self.knees) + self.channels) * math.prod(padded)
        signs = grid(-1, 1).prod(1).to(device) / dilations.double() ** self.dims
        corners = (planes[:, :, None] + box[:, None]).flatten(1)
        factors = (self.mixing[:, :, None] * signs[:, None]).flatten(1)
        return Plan(places, bounds, taps, corners, factors, self.floors)

    def _margin(self) -> int:
        widest = int(self.dilations.max())
        return self.reach * widest + widest // 2 + 1

    def _check_buffers(self) -> None:
        """These come from a model file, and the compiled loops do not check their offsets."""
        ranges = [
            (self.views, 0, 2 * self.dims),
            (self.channels, 0, len(self.knees) - 1),
            (self.dilations, 1, 1 << 24),
            (self.windows[..., :2], 0, 1 << 40),
            (self.windows[..., 2], 1, 1 << 40),
        ]
        if any((values.clamp(low, high) != values).any() for values, low, high in ranges):
            raise ValueError("The filter bank is damaged: a group points outside its input.")
