"""What a rule can say about one step of a network, and where users add rules of their own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

import torch

from argand.errors import InputError
from argand.norms import LinearMap, NormBracket


@dataclass(frozen=True)
class FixedMap:
    """A step with no weights, such as an activation or a pool. Norms are ℓ₂, on one sample."""

    lipschitz: float  # infinite for a discontinuous map
    offset: float | None = None  # ‖f(0)‖; measured when a rule gives one fact, and otherwise 0
    output_norm: float | None = None  # a bound on ‖f(x)‖ for all x, if there is one
    learned: bool = False  # whether training shapes it, which the certified bound does not cover
    flaw: str = ""  # why `lipschitz` is infinite, worded to follow the layer's name
    name: str = ""

    def __post_init__(self) -> None:
        if not self.lipschitz >= 0:
            raise InputError(f"A Lipschitz constant is 0 or more; got {self.lipschitz}.")


def discontinuous(replacement: str) -> FixedMap:
    """A map that jumps, with what to use in its place."""
    return FixedMap(math.inf, offset=0.0, flaw=f"is discontinuous: use {replacement} in its place")


@dataclass(frozen=True)
class StatedNorms:
    """A matrix's norms, where a rule knows them by other means."""

    norm: NormBracket
    norm_2_1: float  # no less than the sum of the rows' norms
    inputs: int
    outputs: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.outputs, self.inputs


@dataclass(frozen=True)
class AffineMap:
    """A layer x ↦ Ax + c, whose A and c may have been fitted."""

    operator: LinearMap | StatedNorms
    offset: float | None = None  # ‖c‖; measured when a rule gives one fact, and otherwise 0
    name: str = ""


Fact = FixedMap | AffineMap
Statement = float | Fact | Sequence[Fact]
Rule = Callable[..., Statement]
R = TypeVar("R", bound=Rule)


class NoRuleError(InputError):
    """A rule's way to say that it does not cover these arguments. The message says why."""


_MODULE_RULES: dict[type, Rule] = {}
_FUNCTION_RULES: dict[str, Rule] = {}


@overload
def register(target: Callable[..., Any]) -> Callable[[R], R]: ...
@overload
def register(target: Callable[..., Any], lipschitz: float) -> None: ...
def register(target: Callable[..., Any], lipschitz: float | None = None) -> Callable[[R], R] | None:
    """State the Lipschitz constant of a module class or a torch function. `analyze` trusts it.

    Without a constant this decorates a rule, which takes the module and its input, or the
    function's arguments. A rule returns a constant, a `FixedMap`, an `AffineMap`, or a list of
    these in the order in which they act. It covers subclasses that keep the same `forward`.

    >>> class Triple(torch.nn.Module):
    ...     def forward(self, x):
    ...         return torch.from_numpy(3 * x.numpy())
    >>> register(Triple, 3.0)
    """
    is_module = isinstance(target, type) and issubclass(target, torch.nn.Module)
    if not is_module and torch.overrides.resolve_name(target) is None:
        raise InputError(
            f"register takes a torch.nn.Module class or one of torch's own functions; got "
            f"{target!r}. Wrap a function of your own in a module, and register the module's class."
        )

    def add(rule: R) -> R:
        if isinstance(target, type):
            _MODULE_RULES[target] = rule
        else:
            _FUNCTION_RULES[function_name(target)] = rule
        return rule

    if lipschitz is None:
        return add
    fact = FixedMap(float(lipschitz))
    add(lambda *_, **__: fact)
    return None


def module_rule(module: torch.nn.Module) -> Rule | None:
    """The rule of the nearest class whose `forward` the module runs."""
    forward = getattr(module.forward, "__func__", None)
    for base in type(module).__mro__:
        if base in _MODULE_RULES and getattr(base, "forward", None) is forward:
            return _MODULE_RULES[base]
    return None


def function_rule(name: str) -> Rule | None:
    """The rule that a user registered for this function."""
    return _FUNCTION_RULES.get(name)


def names(text: str) -> frozenset[str]:
    """The function names in a text that lists them."""
    return frozenset(text.split())


def function_name(function: Any) -> str:
    """One name for a function's forms: `torch.add`, `Tensor.add_` and `+=` are all "add"."""
    if function.__name__ == "__get__":
        function = getattr(function.__self__, "fget", function.__self__)
    name: str = function.__name__
    if name in ("__iadd__", "__isub__", "__imul__", "__itruediv__", "__idiv__", "__ipow__"):
        name = name[3:]
    return name.strip("_").removesuffix("_copy")
