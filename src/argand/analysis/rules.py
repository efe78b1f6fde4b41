"""Finds the rule for each call of a trace, or says which operation has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from argand.analysis.affine import scaled_by_alpha
from argand.analysis.facts import (
    AffineMap,
    Fact,
    FixedMap,
    NoRuleError,
    Statement,
    function_rule,
    module_rule,
)
from argand.analysis.functions import AVERAGES, REARRANGEMENTS, RULES
from argand.analysis.gains import averaging_gain, sample_norm
from argand.analysis.trace import Call, Value, leaves
from argand.errors import InputError

_SUMS = {"add", "radd", "sub", "subtract", "rsub"}
_STACKS = {"cat", "column_stack", "concat", "concatenate", "dstack", "hstack", "stack"}
_KINDS = dict.fromkeys(_SUMS, "shift") | dict.fromkeys(["mul", "div", "truediv"], "scaling")
_PAIRS = {"hypot", "max", "maximum", "min", "minimum"}


@dataclass(frozen=True)
class Label:
    name: str  # a path within the module
    kind: str  # a module's class, or a function's name
    place: str  # the two in words

    def part(self, name: str) -> "Label":
        return replace(self, name=f"{self.name}.{name}".lstrip(".")) if name else self


@dataclass(frozen=True)
class Join:
    """Several values meet: ‖Δ‖ ≤ (Σ (weightᵢ·‖Δᵢ‖)^power)^(1/power)."""

    weights: tuple[float, ...]
    power: int
    offset: float = 0.0
    learned: bool = False


def label_of(call: Call, tensor_names: dict[int, str]) -> Label:
    kind = type(call.module).__name__
    is_layer = str(type(call.module).forward.__module__).startswith("torch.nn.modules")
    if call.function is call.module or is_layer:
        place = f"layer '{call.path}' ({kind})" if call.path else kind
        return Label(call.path or kind, kind, place)
    names = [tensor_names[id(tensor)] for tensor in call.constants if id(tensor) in tensor_names]
    name = names[0].removesuffix(".weight") if names else f"{call.path}.{call.name}".lstrip(".")
    return Label(name, _KINDS.get(call.name, call.name), call.place)


def join_of(call: Call, imaginary: set[Value]) -> Join | None:
    """The join that a call makes, if it sums or stacks values."""
    inputs, name = call.inputs, call.name
    is_module = isinstance(call.function, nn.Module)
    if is_module or call.kwargs.get("out") is not None or not _is_float(call.outputs[0]):
        return None
    if name == "setitem":
        return _assignment(call)
    weights = [1.0 if name in _STACKS else math.sqrt(call.copies(value)) for value in inputs]
    if name in _STACKS or name == "complex":
        offset = sample_norm(call.constants)
        return Join(tuple(weights), 2, offset, learned=offset > 0)
    if len(inputs) != 2 or len(call.args) > 2 or name not in _SUMS | _PAIRS:
        return None
    if name in _PAIRS:
        return Join(tuple(weights), 2)
    if (alpha := call.kwargs.get("alpha", 1)) != 1:
        weights[inputs.index(scaled_by_alpha(call))] *= abs(alpha)
    parts = {"imaginary" if x in imaginary else x.tensor.is_complex() for x in inputs}
    at_right_angles = parts == {"imaginary", False} and alpha == 1
    return Join(tuple(weights), 2 if at_right_angles else 1)


def _assignment(call: Call) -> Join | None:
    """`target[index] = source` sets the source beside what is left of the target."""
    target, index, source = call.args
    if any(leaves(index, Value)):
        return None
    (zeros, _, filling), _ = call.arguments(torch.zeros_like)
    at_zero = zeros.detach().clone()
    at_zero[index] = filling
    weights = [1.0] if isinstance(target, Value) else []
    if isinstance(source, Value):
        weights.append(math.sqrt(at_zero[index].numel() / max(source.tensor.numel(), 1)))
    offset = sample_norm(at_zero)
    return Join(tuple(weights), 2, offset, learned=offset > 0 or bool([*leaves(index, Tensor)]))


def facts_of(
    call: Call, output: int, imaginary: set[Value], offsets: bool
) -> tuple[list[Fact], Tensor | None]:
    """The steps from a call's one input to one of its outputs, and the entries that they read."""
    try:
        statement, reads = _statement(call, output, imaginary)
    except NoRuleError as error:
        target = type(call.module).__name__
        raise InputError(
            f"analyze has no Lipschitz constant for {call.place}: {error}. If you know one for "
            f"the module, state it with argand.analysis.register({target}, lipschitz)."
        ) from None
    if isinstance(statement, Sequence):
        facts = list(statement)
    else:
        facts = [statement if isinstance(statement, Fact) else FixedMap(float(statement))]
    if len(facts) == 1 and facts[0].offset is None and offsets:
        with torch.no_grad():
            facts = [replace(facts[0], offset=sample_norm(call.replay(torch.zeros_like)[output]))]
    if _holds_tensors(call) and not any(isinstance(fact, AffineMap) for fact in facts):
        facts = [replace(f, learned=True) if isinstance(f, FixedMap) else f for f in facts]
    return facts, reads


def _statement(call: Call, output: int, imaginary: set[Value]) -> tuple[Statement, Tensor | None]:
    (x, *others), name = call.inputs, call.name
    if others:
        raise NoRuleError("more than one of its arguments depends on the input")
    is_module = isinstance(call.function, nn.Module)
    selects = not is_module and name in AVERAGES
    if not _is_float(call.outputs[output]) and (
        _is_float(x) or name not in REARRANGEMENTS | {"getitem"}
    ):
        raise NoRuleError("it gives whole numbers or truth values")
    if output > 0 and not (selects or is_module):
        raise NoRuleError("only its first output has a rule")
    if rule := module_rule(call.module) if is_module else function_rule(name):
        args, kwargs = call.arguments(lambda tensor: tensor)
        if not is_module:
            return rule(*args, **kwargs), None
        statement = rule(call.module, x.tensor)
        if len(args) + len(kwargs) > 1:
            raise NoRuleError("its rule covers a call with the input alone")
        return statement, None
    if call.kwargs.get("out") is not None:
        raise NoRuleError("it writes to `out`")
    if selects:
        if call.argument(0, "input") is not x:
            raise NoRuleError("its indices depend on the input")
        if name == "interpolate" and call.argument(3, "mode") in ("bicubic", "lanczos"):
            raise NoRuleError("this mode has negative weights")
        gain, reads = averaging_gain(lambda probe: call.replay(lambda _: probe)[output], x.tensor)
        return FixedMap(gain, offset=None if name == "pad" else 0.0), reads
    if name == "exp" and x in imaginary:
        return FixedMap(1.0), None
    if name not in RULES:
        raise NoRuleError("it is an unknown operation")
    return RULES[name](call), None


def _holds_tensors(call: Call) -> bool:
    """Whether anything that may have been fitted takes part in the call."""
    if isinstance(call.function, nn.Module):
        return any(True for part in call.function.modules() for _ in leaves(vars(part), Tensor))
    return bool(call.constants) and call.name not in REARRANGEMENTS | {"expand_as"}


def _is_float(value: Value) -> bool:
    return value.tensor.is_floating_point() or value.tensor.is_complex()
