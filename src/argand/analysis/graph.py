"""Turns a trace into a graph of facts, in which parallel branches with no weights are folded."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from argand.analysis.affine import IDENTITY, operand
from argand.analysis.facts import AffineMap, Fact, FixedMap
from argand.analysis.rules import Join, Label, facts_of, join_of, label_of
from argand.analysis.trace import Call, Trace, Value
from argand.norms import LinearMap

_CLOCK = itertools.count()


@dataclass(frozen=True, eq=False)
class Node:
    """A step after one parent, a join of several, or with no parents the input."""

    label: Label
    step: Fact | Join
    parents: tuple["Node", ...] = ()
    reads: Tensor | None = None  # the entries of its parent that a selection depends on
    time: int = 0


def build(trace: Trace, offsets: bool = True) -> list[Node]:
    """The nodes that the output depends on, parents first. `offsets` measures each f(0)."""
    source = Node(Label("input", "input", "the input"), FixedMap(1.0))
    nodes = {trace.input: source}
    needed = {value for call in trace.calls for value in call.inputs} | set(trace.outputs)
    imaginary: set[Value] = set()
    for call in trace.calls:
        label, parents = label_of(call, trace.tensor_names), [nodes[x] for x in call.inputs]
        if join := join_of(call, imaginary):
            nodes[call.outputs[0]] = _joined(label, join, parents)
            continue
        for index, output in enumerate(call.outputs):
            if output in needed:
                facts, reads = facts_of(call, index, imaginary, offsets)
                nodes[output] = parents[0]
                for fact in facts:
                    nodes[output] = _after(nodes[output], label.part(fact.name), fact, reads)
        if _is_imaginary(call):
            imaginary.add(call.outputs[0])
    ends = [nodes[value] for value in trace.outputs]
    label = Label("output", "tuple", "the tuple of outputs")
    end = ends[0] if len(ends) == 1 else _joined(label, Join((1.0,) * len(ends), 2), ends)
    found, waiting = {end}, [end]
    while waiting:
        fresh = set(waiting.pop().parents) - found
        found |= fresh
        waiting += fresh
    return sorted(found, key=lambda node: node.time)


def _node(label: Label, step: Fact | Join, *parents: Node, reads: Tensor | None = None) -> Node:
    return Node(label, step, parents, reads, 1 + next(_CLOCK))


def _after(parent: Node, label: Label, fact: Fact, reads: Tensor | None) -> Node:
    """The node for `fact`. A bias is merged with the layer before it, or a scaling after it."""
    if isinstance(fact, FixedMap):
        return _node(label, fact, parent, reads=reads)
    before = parent.step
    if not isinstance(before, AffineMap) or before.operator.shape[0] != fact.operator.shape[1]:
        return _node(label, fact, parent)
    if _is_bias(fact):
        offset = (before.offset or 0.0) + (fact.offset or 0.0)
        return _node(parent.label, replace(before, offset=offset), *parent.parents)
    operator = fact.operator
    if _is_bias(before) and isinstance(operator, LinearMap) and operator.kernel.shape[1:] == (1, 1):
        shift = float(operator.kernel.detach().abs().max()) * (before.offset or 0.0)
        return _node(label, replace(fact, offset=shift + (fact.offset or 0.0)), *parent.parents)
    return _node(label, fact, parent)


def _is_bias(fact: AffineMap) -> bool:
    return isinstance(fact.operator, LinearMap) and fact.operator.kernel is IDENTITY


def _is_imaginary(call: Call) -> bool:
    """Whether this is a real value times an imaginary number, as in `x + 1j * y`."""
    if call.name not in ("mul", "rmul") or call.inputs[0].tensor.is_complex():
        return False
    return isinstance(factor := operand(call), complex) and factor.real == 0


def _joined(label: Label, join: Join, parents: Sequence[Node]) -> Node:
    """One fixed map if the branches part and meet with no weights between, and else a join.

    So `complex(relu(z.real), relu(z.imag))` has the constant 1, and leaves a chain a chain.
    """
    paths = [_fixed_path(parent) for parent in parents]
    if len({path[0] for path in paths}) > 1:
        return _node(label, join, *parents)
    shared = sum(len(set(nodes)) == 1 for nodes in zip(*paths, strict=False))
    branches = [path[shared:] for path in paths]
    steps = [
        [node.step for node in branch if isinstance(node.step, FixedMap)] for branch in branches
    ]
    wholes = [compose(branch) for branch in steps]
    gains = [weight * whole.lipschitz for weight, whole in zip(join.weights, wholes, strict=True)]
    reads = [branch[0].reads for branch in branches if branch and branch[0].reads is not None]
    gain = math.hypot(*gains) if join.power == 2 else sum(gains)
    if len(reads) == len(branches) and torch.stack(reads).sum(0).max() <= 1:
        gain = max(gains) if join.power == 2 else math.hypot(*gains)
    for node in itertools.chain(*branches):
        if isinstance(node.step, FixedMap) and (
            math.isinf(node.step.lipschitz) or node.step.learned
        ):
            label = node.label
    offsets = [w * (whole.offset or 0.0) for w, whole in zip(join.weights, wholes, strict=True)]
    folded = FixedMap(
        gain,
        join.offset + sum(offsets),
        learned=join.learned or any(whole.learned for whole in wholes),
        flaw=max(whole.flaw for whole in wholes),
    )
    return _node(label, folded, paths[0][shared - 1])


def _fixed_path(node: Node) -> list[Node]:
    """The nodes from the last layer, join or input, down to this one."""
    path = [node]
    while isinstance(path[-1].step, FixedMap) and path[-1].parents:
        path.append(path[-1].parents[0])
    return path[::-1]


def compose(steps: Sequence[FixedMap]) -> FixedMap:
    """The steps in order, as one."""
    gain, offset, bound = 1.0, 0.0, None
    for step in steps:
        own = (step.output_norm if step.offset is None else step.offset) or 0.0
        gain = math.inf if math.inf in (gain, step.lipschitz) else gain * step.lipschitz
        offset = _times(step.lipschitz, offset) + own
        bound = None if bound is None else _times(step.lipschitz, bound) + own
        bound = bound if step.output_norm is None else step.output_norm
    learned = any(step.learned for step in steps)
    return FixedMap(gain, offset, bound, learned, max((s.flaw for s in steps), default=""))


def _times(gain: float, norm: float) -> float:
    return gain * norm if gain and norm else 0.0
