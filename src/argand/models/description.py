"""A network's architecture as JSON values, and back."""

from typing import Any

from torch import nn

import argand.models


def describe(network: nn.Module) -> dict[str, Any]:
    """The class and arguments that rebuild one of `argand.models`, without its weights."""
    name = type(network).__name__
    if name not in dir(argand.models) or getattr(argand.models, name) is not type(network):
        raise TypeError(f"{name} is not one of argand.models, so it cannot be described.")
    return {"class": name, "config": network.config}


def build(description: dict[str, Any]) -> nn.Module:
    """Undo `describe`. Only the classes of `argand.models` can be named."""
    if description["class"] not in dir(argand.models):
        raise ValueError(f"{description['class']!r} is not one of argand.models.")
    network: nn.Module = getattr(argand.models, description["class"])(**description["config"])
    return network
