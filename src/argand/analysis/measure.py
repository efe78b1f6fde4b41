"""`analyze`: from a module to its norms, its Lipschitz bound and its spectral complexity."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from argand.analysis.facts import AffineMap, FixedMap, StatedNorms
from argand.analysis.graph import Node, compose
from argand.analysis.probe import checked_graph, evaluating, probe_batch, unwrapped
from argand.analysis.result import Analysis, Chain, Figure, Layer
from argand.analysis.rules import Join
from argand.bounds import LayerNorms, log_spectral_complexity
from argand.bounds.network import log
from argand.norms import NormBracket, bracket
from argand.progress import track


@dataclass(frozen=True)
class Stage:
    """A layer with the fixed maps that follow it."""

    node: Node
    layer: AffineMap
    after: list[FixedMap]


@torch.inference_mode(False)
@torch.no_grad()
def analyze(module: nn.Module, inputs: Tensor | ArrayLike) -> Analysis:
    """Bound each layer's norm, and the network's Lipschitz constant and spectral complexity.

    `inputs` is a batch that the module accepts; only its shape and type matter. The module runs
    in eval mode, and is left as it was. An operation with no known constant raises `InputError`.

    >>> net = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.AvgPool1d(4))
    >>> analyze(net, torch.zeros(1, 4)).layers[0].rho
    0.5
    """
    module, batch = unwrapped(module), probe_batch(module, inputs)
    with evaluating(module):
        nodes = checked_graph(module, batch)
    first, stages = stages_of(nodes)
    norms = {stage.node: _norms(stage.layer) for stage in track(stages, "Norms")}
    layers = tuple(
        Layer(
            stage.node.label.name,
            stage.node.label.kind,
            (found := norms[stage.node]).norm,
            found.norm_2_1,
            compose(stage.after).lipschitz,
            found.inputs,
            found.outputs,
        )
        for stage in stages
    )
    broken, jump, fork = _broken(norms), _discontinuity(nodes), _fork(nodes)
    certified = _certified_chain(first, stages, norms, broken or jump or fork or _learned(nodes))
    published = Chain(
        tuple(
            LayerNorms(layer.norm.lower, layer.norm_2_1, published_gain(stage.after))
            for layer, stage in zip(layers, stages, strict=True)
        ),
        published_gain(first),
        gap=broken,
    )
    uppers = _log_product(layer.norm.upper for layer in layers)
    lowers = _log_product(layer.norm.lower for layer in layers)
    complexity = None if fork and not (broken or jump) else _log_complexity(certified)
    figures = {
        "spectral_norm_product": Figure("Product of norms", "certified", uppers, broken),
        "measured_norm_product": Figure("Product of norms", "measured", lowers, broken),
        "lipschitz": Figure(
            "Lipschitz constant", "certified", _log_lipschitz(nodes, norms), broken or jump
        ),
        "spectral_complexity": Figure(
            "Spectral complexity", "certified", complexity, broken or jump or fork
        ),
        "published_complexity": Figure(
            "Spectral complexity", "as published", _log_complexity(published), broken
        ),
    }
    width = max([batch[0].numel(), *(max(found.shape) for found in norms.values())])
    return Analysis(layers, figures, tuple(batch.shape[1:]), width, certified, published)


def stages_of(nodes: Sequence[Node]) -> tuple[list[FixedMap], list[Stage]]:
    """The fixed maps before the first layer, and each layer with those that follow it.

    What follows a join belongs to the latest layer that leads to it.
    """
    first: list[FixedMap] = []
    stages: list[Stage] = []
    owner: dict[Node, int] = {}
    for node in nodes:
        owner[node] = max((owner[parent] for parent in node.parents), default=-1)
        if isinstance(node.step, AffineMap):
            owner[node] = len(stages)
            stages.append(Stage(node, node.step, []))
        elif isinstance(node.step, FixedMap):
            (first if owner[node] < 0 else stages[owner[node]].after).append(node.step)
    return first, stages


def published_gain(steps: Sequence[FixedMap]) -> float:
    """ρ as Chen et al. take it, with 1 for a discontinuous map."""
    return math.prod(step.lipschitz for step in steps if math.isfinite(step.lipschitz))


def _norms(layer: AffineMap) -> StatedNorms:
    operator = layer.operator
    if isinstance(operator, StatedNorms):
        return operator
    outputs, inputs = operator.shape
    if not operator.kernel.isfinite().all() or not math.isfinite(layer.offset or 0):
        return StatedNorms(NormBracket(math.inf, math.inf), math.inf, inputs, outputs)
    norm, _ = bracket(operator)
    return StatedNorms(NormBracket(norm.lower, norm.upper), norm.norm_2_1, inputs, outputs)


def _certified_chain(
    first: list[FixedMap], stages: list[Stage], norms: dict[Node, StatedNorms], gap: str | None
) -> Chain:
    """A map σ with σ(0) ≠ 0 is σ − σ(0), and the next layer's bias takes in A·σ(0)."""
    layers, shift = [], 0.0
    for stage in stages:
        found, after = norms[stage.node], compose(stage.after)
        bias = (stage.layer.offset or 0.0) + (found.norm.upper * shift if shift else 0.0)
        numbers = found.norm.upper, found.norm_2_1, after.lipschitz, bias
        layers.append(LayerNorms(*np.nan_to_num(numbers, nan=math.inf, posinf=math.inf).tolist()))
        if after.output_norm is not None and math.isfinite(after.output_norm):
            layers[-1], shift = replace(layers[-1], output_norm=after.output_norm), 0.0
        else:
            shift = after.offset or 0.0
    start = compose(first)
    gap = gap or (None if layers else "the network has no layer with weights")
    return Chain(tuple(layers), start.lipschitz, start.offset or 0.0, gap)


def _log_product(factors: Iterable[float]) -> float:
    logs = [log(factor) for factor in factors]
    return math.inf if math.inf in logs else sum(logs)


def _log_complexity(chain: Chain) -> float:
    logs = log(chain.input_gain), log_spectral_complexity(chain.layers)
    return math.inf if math.inf in logs else sum(logs)


def _log_lipschitz(nodes: Sequence[Node], norms: dict[Node, StatedNorms]) -> float:
    logs: dict[Node, float] = {}
    for node in nodes:
        step, before = node.step, [logs[parent] for parent in node.parents] or [0.0]
        if isinstance(step, Join):
            terms = np.add(before, [log(weight) for weight in step.weights])
            logs[node] = float(np.logaddexp.reduce(step.power * terms)) / step.power
            continue
        gain = step.lipschitz if isinstance(step, FixedMap) else norms[node].norm.upper
        if math.isinf(gain):
            return math.inf
        logs[node] = before[0] + log(gain)
    return logs[nodes[-1]]


def _broken(norms: dict[Node, StatedNorms]) -> str | None:
    places = [node.label.place for node, found in norms.items() if math.isinf(found.norm.upper)]
    return f"the weights of {places[0]} are not finite" if places else None


def _discontinuity(nodes: Sequence[Node]) -> str | None:
    causes = [
        f"{node.label.place} {node.step.flaw or 'has no finite Lipschitz constant'}"
        for node in nodes
        if isinstance(node.step, FixedMap) and math.isinf(node.step.lipschitz)
    ]
    return "; ".join(dict.fromkeys(causes)) or None


def _fork(nodes: Sequence[Node]) -> str | None:
    for node in nodes:
        if isinstance(node.step, Join):
            return f"branches meet at {node.label.place}, and the theorem covers only chains"
    return None


def _learned(nodes: Sequence[Node]) -> str | None:
    for node in nodes:
        if isinstance(node.step, FixedMap) and node.step.learned:
            return (
                f"{node.label.place} is not linear and holds values that may have been fitted, "
                f"and the theorem covers only fixed activations"
            )
    return None
