"""Numbers as points on the unit circle, which no outlier can swamp."""

from collections.abc import Sequence

import torch
from torch import Tensor


def phasors(x: Tensor, frequencies: Sequence[float]) -> Tensor:
    """The cosines, then the sines, of `x` times each frequency, along a new last axis."""
    angles = x[..., None] * x.new_tensor(frequencies)
    return torch.cat([angles.cos(), angles.sin()], -1)
