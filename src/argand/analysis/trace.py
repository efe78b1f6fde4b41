"""Runs a module, and records each operation that its input flows through."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from argand.analysis.facts import function_name, module_rule, names
from argand.errors import InputError

SAMPLES = 2  # the fewest rows that show whether a module mixes the rows of a batch

# These read a tensor's shape or type, and none of its values.
_METADATA = names(
    """data_ptr device dim dtype element_size empty_like get_device grad_fn is_complex
    is_conj is_contiguous is_cpu is_cuda is_floating_point is_inference is_leaf is_meta is_mps
    is_neg is_nested is_sparse itemsize layout len names ndim ndimension nelement new_empty
    new_ones new_zeros numel ones_like repr requires_grad result_type shape
    size storage_offset stride untyped_storage version zeros_like"""
)
# These read the values of their first argument alone.
_LIKE_ANOTHER = {"expand_as", "reshape_as", "to", "type_as", "view_as"}
# These read the values of all but their first argument.
_FILLS = {"full_like", "new_full", "new_tensor"}


@dataclass(eq=False)
class Call:
    """One operation on values that depend on the input. In its arguments these are `Value`s."""

    function: Callable[..., Any]  # a torch function, or a module that has a rule
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    path: str  # of the innermost module that was running
    module: nn.Module
    outputs: list["Value"] = field(default_factory=list)

    @property
    def name(self) -> str:
        is_module = isinstance(self.function, nn.Module)
        return type(self.function).__name__ if is_module else function_name(self.function)

    @property
    def inputs(self) -> list["Value"]:
        return list(leaves((self.args, self.kwargs), Value))

    @property
    def constants(self) -> list[Tensor]:
        return list(leaves((self.args, self.kwargs), Tensor))

    @property
    def place(self) -> str:
        """Where the call is, in words."""
        module = type(self.module).__name__
        where = f"layer '{self.path}' ({module})" if self.path else module
        return where if self.function is self.module else f"'{self.name}' in {where}"

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def copies(self, value: "Value") -> float:
        """How many times broadcasting repeats `value` to fill the first output."""
        return max(self.outputs[0].tensor.numel() / max(value.tensor.numel(), 1), 1)

    def arguments(self, make: Callable[[Tensor], Tensor]) -> tuple[Any, dict[str, Any]]:
        """The arguments, with `make(tensor)` in place of each value."""
        return _replaced((self.args, self.kwargs), Value, lambda value: make(value.tensor))  # type: ignore[no-any-return]

    def replay(self, make: Callable[[Tensor], Tensor]) -> list[Tensor]:
        """The outputs when `make(tensor)` stands in for each value."""
        args, kwargs = self.arguments(make)
        if args and isinstance(self.args[0], Tensor):  # it may be written to
            args = (args[0].clone(), *args[1:])
        function = self.function.forward if isinstance(self.function, nn.Module) else self.function
        return list(leaves(function(*args, **kwargs), Tensor))


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor that depends on the input. Only its shape and type are meaningful."""

    tensor: Tensor

    @property
    def width(self) -> int:
        """The entries that belong to one sample."""
        return math.ceil(self.tensor.numel() / SAMPLES)


@dataclass(frozen=True)
class Trace:
    input: Value
    calls: list[Call]  # those that the outputs depend on, in the order in which they ran
    outputs: list[Value]
    constants: list[Tensor]  # the outputs that were not seen to depend on the input
    tensor_names: dict[int, str]  # of the module's parameters and buffers, by `id`


def trace(module: nn.Module, batch: Tensor) -> Trace:
    """Record one forward pass. Run this, and any `replay` of its calls, in `probe.evaluating`."""
    recorder = _Recorder(module)
    batch = batch.detach().clone()
    first = recorder.follow(batch)
    with recorder.hooked(), recorder:
        result = module(batch)
    result = recorder.values(result)
    if unread := next(_objects(result), None):
        raise InputError(
            f"{type(module).__name__} returns a {unread}, which analyze cannot look into. "
            f"Return tensors, alone or in tuples, lists and dicts."
        )
    outputs = list(leaves(result, Value))
    if not outputs:
        raise InputError(f"No output of {type(module).__name__} could be traced to its input.")
    needed, calls = set(outputs), []
    for call in reversed(recorder.calls):
        if needed.intersection(call.outputs):
            needed.update(call.inputs)
            calls.append(call)
    tensor_names = {key: name for key, (name, _) in recorder.names.items()}
    return Trace(first, calls[::-1], outputs, list(leaves(result, Tensor)), tensor_names)


def leaves(tree: Any, kind: Any) -> Iterator[Any]:
    """Each `kind` in nested tuples, lists, mappings and slices."""
    if isinstance(tree, kind):
        yield tree
    elif isinstance(tree, slice):
        yield from leaves((tree.start, tree.stop, tree.step), kind)
    elif isinstance(tree, tuple | list | Mapping):
        for branch in tree.values() if isinstance(tree, Mapping) else tree:
            yield from leaves(branch, kind)


def _objects(tree: Any) -> Iterator[str]:
    """The class of each thing in `tree` that may hold a tensor out of the sight of `leaves`."""
    if isinstance(tree, tuple | list | Mapping):
        for branch in tree.values() if isinstance(tree, Mapping) else tree:
            yield from _objects(branch)
    elif not isinstance(tree, Value | Tensor | str | int | float | None):
        yield type(tree).__name__


def _replaced(tree: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, kind):
        return change(tree)
    if isinstance(tree, slice):
        return slice(*_replaced((tree.start, tree.stop, tree.step), kind, change))
    if isinstance(tree, Mapping):
        return {key: _replaced(branch, kind, change) for key, branch in tree.items()}
    if isinstance(tree, tuple | list):
        branches = [_replaced(branch, kind, change) for branch in tree]
        return branches if isinstance(tree, list) else tuple(branches)
    return tree


class _Recorder(TorchFunctionMode):
    def __init__(self, root: nn.Module) -> None:
        self.root = root
        self.calls: list[Call] = []
        # By id: a value, the time it was made, and torch's count of the writes to it by then.
        self.known: dict[int, tuple[Value, int, int]] = {}
        self.copies: dict[int, tuple[Tensor, Tensor]] = {}  # by id: a constant and its last copy
        self.written: dict[int, tuple[int, Call]] = {}  # by storage: the last write in place
        self.running: list[tuple[str, nn.Module]] = [("", root)]
        tensors = (*root.named_parameters(), *root.named_buffers())
        self.names = {id(tensor): (name, tensor) for name, tensor in tensors}
        self.sealed: Call | None = None  # the module with a rule that is running now

    def follow(self, tensor: Tensor) -> Value:
        self.known[id(tensor)] = Value(tensor), len(self.calls), tensor._version
        return self.known[id(tensor)][0]

    def values(self, tree: Any) -> Any:
        """`tree` with a `Value` for each tensor that depends on the input."""

        def value_of(tensor: Tensor) -> Value | Tensor:
            value, made, version = self.known.get(id(tensor), (tensor, -1, 0))
            time, writer = self.written.get(_storage(tensor), (-1, None))
            if writer is not None and made < time:
                raise InputError(
                    f"{writer.place} works in place on memory that another tensor shares, so "
                    f"analyze cannot follow it. Use the form that returns a new tensor."
                )
            if isinstance(value, Value) and tensor._version != version:
                raise InputError(
                    f"{type(self.root).__name__} changes a tensor in place in compiled code, which "
                    f"analyze cannot follow. Use the Python function that it was made from."
                )
            return value

        return _replaced(tree, Tensor, value_of)

    def record(self, call: Call, result: Any, versions: list[tuple[Tensor, int]]) -> None:
        if any(tensor.is_inference() for tensor in leaves(result, Tensor)):
            raise InputError(
                f"{call.place} runs under torch.inference_mode, which hides writes in place from "
                f"analyze. Use torch.no_grad in forward."
            )
        self.calls.append(call)
        for tensor, version in versions:
            if tensor._version != version:
                self.written[_storage(tensor)] = len(self.calls), call
        call.outputs += map(self.follow, leaves(result, Tensor))
        if not call.outputs:
            raise InputError(
                f"{call.place} takes values that depend on the input out of torch, or writes them "
                f"into another tensor, so analyze cannot follow them. State the module's constant "
                f"with argand.analysis.register({type(call.module).__name__}, lipschitz)."
            )

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if self.sealed is not None or (name := function_name(func)) in _METADATA:
            return func(*args, **kwargs)
        read = args
        if name in _LIKE_ANOTHER:
            read = (args[0], *_replaced(args[1:], Tensor, torch.zeros_like))
        elif name in _FILLS:
            read = args[1:]
        call = Call(func, self.values(read), self.values(kwargs), *self.running[-1])
        if not call.inputs:
            result = func(*args, **kwargs)
            # A weight that is cast or transposed keeps its name.
            if isinstance(result, Tensor) and args and id(args[0]) in self.names:
                self.names.setdefault(id(result), (self.names[id(args[0])][0], result))
            return result
        call.args, call.kwargs = _replaced((call.args, call.kwargs), Tensor, self.kept)
        versions = _versions(args, kwargs)
        result = func(*args, **kwargs)
        self.record(call, args[0] if name == "setitem" else result, versions)
        return result

    def kept(self, constant: Tensor) -> Tensor:
        """A dense copy of a constant as it is now, since the module may go on to change it."""
        _, copy = self.copies.get(id(constant), (None, None))
        if copy is None or not torch.equal(copy, constant.to_dense()):
            copy = constant.to_dense().clone()
            self.copies[id(constant)] = constant, copy
            if id(constant) in self.names:
                self.names[id(copy)] = self.names[id(constant)][0], copy
        return copy

    @contextmanager
    def hooked(self) -> Iterator[None]:
        """Note which module is running, and take one that has a rule as a single call."""
        paths = {id(module): path for path, module in self.root.named_modules()}
        versions: list[tuple[Tensor, int]] = []

        def enter(module: nn.Module, args: Any, kwargs: Any) -> None:
            self.running.append((paths[id(module)], module))
            if self.sealed is None and module_rule(module) is not None:
                self.sealed = Call(
                    module, self.values(args), self.values(kwargs), *self.running[-1]
                )
                versions[:] = _versions(args, kwargs)

        def leave(module: nn.Module, args: Any, result: Any) -> None:
            self.running.pop()
            if self.sealed is not None and self.sealed.function is module:
                if self.sealed.inputs:
                    self.record(self.sealed, result, versions)
                self.sealed = None

        with ExitStack() as hooks:
            for path, module in self.root.named_modules():
                if isinstance(module, torch.jit.ScriptModule):
                    raise InputError(
                        f"Layer '{path}' is compiled TorchScript, which analyze cannot look into. "
                        f"Pass the module that it was made from."
                    )
                # The module's own hooks stay outside this pair, so they are traced too.
                hooks.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(leave, prepend=True))
            yield


def _versions(*arguments: Any) -> list[tuple[Tensor, int]]:
    """Each tensor with torch's count of the writes to it. An inference tensor has no count."""
    return [(t, t._version) for t in leaves(arguments, Tensor) if not t.is_inference()]


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0
