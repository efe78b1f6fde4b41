"""Xue et al.'s Theorem 2 for a CosNet, which needs entrywise norms that `analyze` does not keep."""

import math
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from argand.analysis.probe import evaluating, like_module
from argand.bounds import Bound, LayerNorms, published
from argand.models.cosnet import CosNet
from argand.nn.spectral import PhaseLinear
from argand.norms import operator_norm


@torch.no_grad()
def cosnet_bounds(
    module: nn.Module, X: NDArray[Any], risk: float, loss_bound: float, delta: float
) -> list[Bound]:
    """The bound as published if `module` holds one CosNet, and otherwise nothing.

    The paper has no readout. This counts it as one more layer, with its own entries for phases.
    """
    nets = [part for part in module.modules() if isinstance(part, CosNet)]
    if len(nets) != 1:
        return []
    (net,), sums = nets, {"inputs": 0.0, "features": 0.0}

    def add(_: nn.Module, args: tuple[Tensor], features: Tensor) -> None:
        sums["inputs"] += float(args[0].abs().double().sum())
        sums["features"] += float(features.abs().double().square().sum())

    with evaluating(module), net.kernel_map.register_forward_hook(add):
        for start in range(0, len(X), 4096):
            module(like_module(X[start : start + 4096], module))
    phased = [
        (layer.weight, layer.phase) for layer in net.modules() if isinstance(layer, PhaseLinear)
    ]
    layers = [
        LayerNorms(operator_norm(weight).lower, float(entries.abs().sum()))
        for weight, entries in [*phased, (net.readout.weight, net.readout.weight)]
    ]
    frequencies, widths = net.kernel_map.frequencies.weight, net.config["widths"]
    bound = published.cosnet_bound(
        layers,
        frequency_l1=2 * float(frequencies.abs().sum()),
        data_l1=sums["inputs"],
        feature_norm=math.sqrt(sums["features"]),
        features=widths[0],
        width=max(frequencies.shape[1], *widths, net.readout.out_features),
        n=len(X),
        empirical_risk=risk,
        loss_bound=loss_bound,
        delta=delta,
    )
    return [bound]
