"""Gives more weight to the time scales at which the classes differ."""

import torch
from torch import Tensor

from argand.estimators.ridge import left_out_error

# Chosen by cross-validation inside the training files of the UCR archive.
_SCALES = 3
_SHARPNESS = 6
_FLOOR = 0.05  # so that a scale which alone tells two of many classes apart is not lost
_PENALTY = 0.1


def scale_emphasis(features: Tensor, labels: Tensor, dilations: Tensor) -> Tensor:
    """A factor for each of the `(rows, p)` features, which come in one run for each dilation.

    The groups are split by dilation into equal parts, and each part is tried alone.
    """
    groups = features.unflatten(1, (len(dilations), -1))
    parts = (dilations.cpu() + torch.rand(len(dilations))).argsort().tensor_split(_SCALES)
    errors = [left_out_error(groups[:, part].flatten(1), labels, _PENALTY) + 1e-9 for part in parts]
    factors = features.new_empty(groups.shape[1:])
    for part, error in zip(parts, errors, strict=True):
        factors[part] = ((min(errors) / error) ** _SHARPNESS + _FLOOR) ** 0.5
    return factors.flatten()
