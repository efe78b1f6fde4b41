"""The networks of Chen et al.'s Supplementary Table 2, with a choice of activation and pooling."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from argand import nn
from argand.errors import InputError
from argand.nn.conv.fusion import run_fused
from argand.nn.parameters import ComplexModule

ACTIVATIONS = {
    "crelu": "CReLU",
    "modrelu": "ModReLU",
    "zrelu": "ZReLU",
    "split_tanh": "SplitTanh",
    "amplitude_tanh": "AmplitudeTanh",
    "cardioid": "Cardioid",
}
POOLINGS = {"modulus": "MaxPool", "split": "SplitMaxPool", "average": "AvgPool"}


class ComplexMLP(ComplexModule):
    """Complex dense layers, each with its activation; then the modulus and a real linear layer.

    It maps real or complex `(batch, *input_shape)` to real logits `(batch, num_classes)`. The
    defaults give the paper's network for IMDB.
    """

    def __init__(
        self,
        input_shape: int | Sequence[int],
        num_classes: int,
        *,
        hidden: Sequence[int] = (500, 200),
        activation: str = "crelu",
    ) -> None:
        super().__init__()
        _check_choice("activation", activation, ACTIVATIONS)
        shape = list(input_shape) if isinstance(input_shape, Sequence) else [int(input_shape)]
        self.config: dict[str, Any] = {
            "input_shape": shape,
            "num_classes": int(num_classes),
            "hidden": list(hidden),
            "activation": activation,
        }
        self.layers = torch.nn.Sequential(*_head(math.prod(shape), hidden, num_classes, activation))

    def forward(self, input: Tensor) -> Tensor:
        logits: Tensor = self.layers(input)
        return logits


class ComplexCNN(ComplexModule):
    """Stages of complex convolutions, each ending in a pool of 2; then `ComplexMLP`'s layers.

    `input_shape` is `(channels, length)`, `(channels, height, width)` or a volume's. `stages`
    holds the output channels of each convolution. The defaults give the paper's network for MNIST
    and CIFAR, and `stages=[[10], [20, 20]]` its network for Tiny ImageNet. An axis that is too
    short for a filter is padded, and one of length 1 is not pooled, so that any size works.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        num_classes: int,
        *,
        stages: Sequence[Sequence[int]] = ((10,), (20,)),
        kernel_size: int = 5,
        hidden: Sequence[int] = (500,),
        activation: str = "crelu",
        pooling: str = "modulus",
    ) -> None:
        super().__init__()
        _check_choice("activation", activation, ACTIVATIONS)
        _check_choice("pooling", pooling, POOLINGS)
        if len(input_shape) not in (2, 3, 4) or min(input_shape) < 1:
            raise InputError(
                "input_shape must be the channels and one to three sizes, such as (3, 32, 32); "
                f"got {tuple(input_shape)}"
            )
        self.config: dict[str, Any] = {
            "input_shape": list(input_shape),
            "num_classes": int(num_classes),
            "stages": [list(stage) for stage in stages],
            "kernel_size": kernel_size,
            "hidden": list(hidden),
            "activation": activation,
            "pooling": pooling,
        }
        channels, *sizes = input_shape
        conv = getattr(nn, f"Conv{len(sizes)}d")
        pool = getattr(nn, f"{POOLINGS[pooling]}{len(sizes)}d")
        layers: list[torch.nn.Module] = []
        for stage in stages:
            for width in stage:
                padding = [0 if size >= kernel_size else kernel_size // 2 for size in sizes]
                layers += [conv(channels, width, kernel_size, padding=padding)]
                layers += [getattr(nn, ACTIVATIONS[activation])()]
                sizes = [n + 2 * p - kernel_size + 1 for n, p in zip(sizes, padding, strict=True)]
                channels = width
            layers.append(pool(tuple(min(size, 2) for size in sizes)))
            sizes = [max(size // 2, 1) for size in sizes]
        layers += _head(channels * math.prod(sizes), hidden, num_classes, activation)
        self.layers = torch.nn.Sequential(*layers)

    def forward(self, input: Tensor) -> Tensor:
        return run_fused(self.layers, input)


def _head(
    features: int, hidden: Sequence[int], outputs: int, activation: str
) -> list[torch.nn.Module]:
    layers: list[torch.nn.Module] = [torch.nn.Flatten()]
    for width in hidden:
        layers += [nn.Linear(features, width), getattr(nn, ACTIVATIONS[activation])()]
        features = width
    return [*layers, nn.Abs(), torch.nn.Linear(features, outputs)]


def _check_choice(argument: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise InputError(f"{argument} must be one of {', '.join(choices)}; got {name!r}")
