"""Brings weights trained with complexPyTorch over to these layers."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor

from argand.errors import InputError
from argand.nn.parts import to_parts

# complexPyTorch holds a dense or convolutional layer as a pair of real ones.
_PAIRED = re.compile(r"(?P<layer>(?:.*\.)?)(?P<kind>fc|conv|conv_tran)_[ri]\.(?P<name>weight|bias)")
_NAIVE_NORM = re.compile(r"(^|\.)bn_([ri])\.")


def from_complexpytorch(state_dict: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The state dict of a complexPyTorch model, for the same model built from `argand.nn`.

    Outputs agree after `model.load_state_dict(from_complexpytorch(old.state_dict()))`. Entries of
    other layers pass through.
    """
    converted = {}
    for key, value in state_dict.items():
        name = key.rpartition(".")[2]
        layer = key.removesuffix(name)
        if pair := _PAIRED.fullmatch(key):
            converted[f"{pair['layer']}{name}_parts"] = _joined(state_dict, pair)
        elif name == "running_covar":
            converted[f"{layer}running_var"] = _symmetric(value)
        elif name == "running_mean" and f"{layer}running_covar" in state_dict:
            converted[f"{key}_parts"] = to_parts(value).clone()
        elif name == "weight" and _is_whitening(state_dict, layer):
            converted[key] = _symmetric(value)
        elif name == "bias" and _is_whitening(state_dict, layer):
            converted[f"{key}_parts"] = value
        else:
            converted[_NAIVE_NORM.sub(_as_split, key)] = value
    return converted


def _joined(state_dict: Mapping[str, Tensor], pair: re.Match[str]) -> Tensor:
    keys = [f"{pair['layer']}{pair['kind']}_{part}.{pair['name']}" for part in "ri"]
    if missing := [key for key in keys if key not in state_dict]:
        raise InputError(f"The state dict has {pair.string!r} but not {missing[0]!r}")
    real, imag = (state_dict[key] for key in keys)
    if pair["name"] == "bias":
        # Each real layer adds its bias to both parts of the output.
        real, imag = real - imag, real + imag
    return torch.stack((real, imag), dim=-1)


def _is_whitening(state_dict: Mapping[str, Tensor], layer: str) -> bool:
    weight, bias = state_dict.get(f"{layer}weight"), state_dict.get(f"{layer}bias")
    if weight is None or bias is None:
        return False
    return weight.shape[1:] == (3,) and bias.shape == (len(weight), 2)


def _symmetric(entries: Tensor) -> Tensor:
    """Rows of rr, ii and ri as 2×2 matrices."""
    return entries[:, [0, 2, 2, 1]].view(-1, 2, 2)


def _as_split(match: re.Match[str]) -> str:
    return f"{match[1]}{'real' if match[2] == 'r' else 'imag'}."
