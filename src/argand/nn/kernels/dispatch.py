"""Chooses between a kernel and its torch definition, and joins the kernel to autograd."""

import functools
import importlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from argand.nn.parameters import ParameterView

# pullback(gradient of the first output, *inputs) gives the gradient of each input.
Pullback = Callable[..., Sequence[Tensor | None]]
Definition = Callable[..., tuple[Tensor, ...]]
Kernel = Callable[..., tuple[tuple[Tensor, ...], Pullback]]

_TYPES = (Tensor, torch.nn.Parameter, ParameterView)
_DTYPES = (torch.complex64, torch.complex128, torch.float32, torch.float64)


@functools.cache
def load(name: str) -> ModuleType:
    """A module of this package, which with Numba is imported when a kernel first runs."""
    return importlib.import_module(f"argand.nn.kernels.{name}")


def use_kernels(*tensors: Tensor) -> bool:
    """Whether these are plain CPU tensors, with no tracer or transform that must see each op."""
    if (
        torch.compiler.is_compiling()
        or torch._C._is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._len_torch_dispatch_stack()
    ):
        return False
    for tensor in tensors:
        if not (
            type(tensor) in _TYPES
            and tensor.is_cpu
            and tensor.dtype in _DTYPES
            and tensor.numel() > 0
            and torch._C._has_storage(tensor)
        ):
            return False
    return forward_ad._current_level < 0


def accelerated(definition: Definition, kernel: Kernel, *inputs: Tensor) -> tuple[Tensor, ...]:
    """`definition(*inputs)`, computed by `kernel` where `use_kernels` allows.

    Only the first output is differentiable. `kernel(*inputs)` gives the outputs and a pullback,
    which must hold no tensor. Second derivatives come from the definition.
    """
    if not use_kernels(*inputs):
        return definition(*inputs)
    if not (torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs)):
        return kernel(*inputs)[0]
    apply: Definition = _Accelerated.apply
    return apply(definition, kernel, *inputs)


class _Accelerated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, definition: Definition, kernel: Kernel, *inputs: Tensor) -> Any:
        outputs, ctx.pullback = kernel(*inputs)
        ctx.definition = definition
        ctx.save_for_backward(*inputs)
        ctx.mark_non_differentiable(*outputs[1:])
        ctx.set_materialize_grads(False)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: None) -> Any:
        inputs, again = ctx.saved_tensors, torch.is_grad_enabled()
        if grad is None:
            return (None,) * (2 + len(inputs))
        if not again and use_kernels(grad):
            return None, None, *ctx.pullback(grad, *inputs)
        with torch.enable_grad():
            # Fresh views, or an input that depends on another would be counted twice.
            inputs = [tensor.view_as(tensor) for tensor in inputs]
            output = ctx.definition(*inputs)[0]
        wanted = [tensor for tensor in inputs if tensor.requires_grad]
        grads = iter(torch.autograd.grad(output, wanted, grad, create_graph=again))
        return None, None, *(next(grads) if tensor.requires_grad else None for tensor in inputs)
