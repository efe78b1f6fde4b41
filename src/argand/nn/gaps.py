"""Series with gaps (NaN), and with NaN after their end."""

import torch
from torch import Tensor


def bridge_gaps(x: Tensor) -> Tensor:
    """Fill each gap along the last axis with a straight line; the ends repeat the nearest value.

    A line with no value at all becomes zero.
    """
    length, known = x.shape[-1], ~x.isnan()
    time = torch.arange(length, device=x.device)
    before = torch.where(known, time, -1).cummax(-1).values
    after = torch.where(known, time, length).flip(-1).cummin(-1).values.flip(-1)
    before, after = before.where(before >= 0, after), after.where(after < length, before)
    values = x.where(known, 0)
    left, right = (values.gather(-1, index.clamp(0, length - 1)) for index in (before, after))
    return left + (right - left) * ((time - before) / (after - before).clamp(min=1))


def before_end(present: Tensor) -> Tensor:
    """Whether each place along the last axis has a present one at it or after it."""
    return present.flip(-1).cummax(-1).values.flip(-1)
