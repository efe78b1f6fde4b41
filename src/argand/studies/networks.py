"""The studies' networks, by the names that their tables use."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import nn

from argand import models


def build(model: str, shape: Sequence[int], outputs: int, options: Mapping[str, Any]) -> nn.Module:
    """The named network for samples of this `shape`."""
    options = dict(options)
    if like := options.pop("sized_like_coscnet", None):
        with torch.random.fork_rng([]):
            options["hidden"] = _hidden_width(
                lambda width: build(model, shape, outputs, options | {"hidden": [width]}),
                parameter_count(build("CosCNet", shape, outputs, like)),
            )
    match model:
        case "CosCNet" if len(shape) == 1:
            one_channel = nn.Unflatten(1, (1, shape[0]))
            return nn.Sequential(one_channel, models.CosCNet((1, *shape), outputs, **options))
        case "CosNet" if "phase_deviation" in options:
            deviation = options.pop("phase_deviation")
            cosnet = models.CosNet(shape[0], outputs, **options)
            for phases in cosnet.phase_layers.parameters():
                nn.init.normal_(phases, std=deviation)
            return cosnet
        case "ASKL":
            return models.ASKL(shape[0], outputs, options.pop("widths")[0], **options)
        case "DCN1" | "DCN2":
            options["activation"] = "crelu" if model == "DCN1" else "modrelu"
            return models.DCN(shape[0], outputs, **options)
        case "RealCNN":
            return _real_cnn(shape, outputs, **options)
    network: nn.Module = getattr(models, model)(
        shape[0] if len(shape) == 1 else tuple(shape), outputs, **options
    )
    return network


def parameter_count(network: nn.Module) -> int:
    """Trained real numbers: a complex weight counts as two."""
    return sum(parameter.numel() for parameter in network.parameters())


def _hidden_width(network: Callable[[int], nn.Module], parameters: int) -> list[int]:
    """The hidden layer that brings a network nearest to this many parameters."""
    one, two = (parameter_count(network(width)) for width in (1, 2))
    return [max(1, 1 + round((parameters - one) / (two - one)))]


def _real_cnn(
    shape: Sequence[int], outputs: int, channels: Sequence[int], hidden: Sequence[int]
) -> nn.Module:
    """`ComplexCNN`'s layout in real numbers: 5×5 filters, ReLU, and 2×2 max-pooling."""
    in_channels, height, width = shape
    layers: list[nn.Module] = []
    for fan_in, fan_out in itertools.pairwise([in_channels, *channels]):
        layers += [nn.Conv2d(fan_in, fan_out, 5), nn.MaxPool2d(2), nn.ReLU()]
        height, width = (height - 4) // 2, (width - 4) // 2
    layers.append(nn.Flatten())
    for fan_in, fan_out in itertools.pairwise([channels[-1] * height * width, *hidden]):
        layers += [nn.Linear(fan_in, fan_out), nn.ReLU()]
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
    network = nn.Sequential(*layers, nn.Linear(hidden[-1], outputs))
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]
