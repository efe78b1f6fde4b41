"""Complex parameters, stored as real tensors.

Casts, fused optimisers, gradient scaling, clipping and ONNX skip or reject complex parameters.
All of them work on a real tensor whose last axis holds the two parts.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.types import Device
from torch.utils.hooks import RemovableHandle

from argand.errors import InputError
from argand.nn.parts import from_parts, to_parts


def real_dtype(dtype: torch.dtype | None) -> torch.dtype:
    """The dtype of each part: float64 for complex128 or float64, torch's default for None."""
    return torch.get_default_dtype() if dtype is None else dtype.to_real()


class ParameterView(Parameter):
    """A complex view of a parameter, through which `.data =`, `.grad`, hooks and freezing reach it.

    On a plain view, `layer.weight.data = w` would be lost without a word. Operations on this one
    give plain tensors, as they do on a `Parameter`.
    """

    _base: Parameter

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("data", "grad"):
            setattr(self._base, name, None if value is None else to_parts(value).contiguous())
        elif name == "requires_grad":
            self._base.requires_grad = value
        else:
            super().__setattr__(name, value)

    @property
    def grad(self) -> Tensor | None:  # type: ignore[override]
        return None if self._base.grad is None else torch.view_as_complex(self._base.grad)

    def requires_grad_(self, mode: bool = True) -> Tensor:
        return torch.view_as_complex(self._base.requires_grad_(mode))

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        def on_parts(grad: Tensor) -> Tensor | None:
            changed = hook(from_parts(grad))
            return None if changed is None else to_parts(changed)

        handle: RemovableHandle = self._base.register_hook(on_parts)
        return handle

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.detach().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self.detach().clone()

    def __repr__(self) -> str:  # type: ignore[override]
        return repr(self.view_as(self))


class ComplexModule(torch.nn.Module):
    """A module whose complex tensor `weight` is a view of the real `weight_parts`, `(..., 2)`.

    Assigning a tensor to `weight` copies its values in. Assigning a `Parameter` replaces the
    parameter, and assigning another layer's `weight` ties the two, as in torch. Casts to a real
    or a complex dtype set the precision, here and in every submodule, and keep the values.
    """

    _complex_names: tuple[str, ...] = ()

    def register_complex(
        self,
        name: str,
        shape: Sequence[int] | None,
        device: Device = None,
        dtype: torch.dtype | None = None,
        *,
        buffer: bool = False,
    ) -> None:
        """Add a complex parameter, or buffer, of zeros. With no shape, `name` reads as None."""
        parts = None
        if shape is not None:
            parts = torch.zeros(*shape, 2, device=device, dtype=real_dtype(dtype))
        if buffer:
            self.register_buffer(f"{name}_parts", parts)
        else:
            self.register_parameter(f"{name}_parts", None if parts is None else Parameter(parts))
        self._complex_names += (name,)

    def __getattr__(self, name: str) -> Any:
        if name not in self._complex_names:
            return super().__getattr__(name)
        parts = getattr(self, f"{name}_parts")
        if parts is None:
            return None
        view = torch.view_as_complex(parts)
        if not torch.compiler.is_compiling() and type(parts) is Parameter and view._base is parts:
            view.__class__ = ParameterView
        return view

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._complex_names:
            super().__setattr__(name, value)
            return
        stored = f"{name}_parts"
        parts = getattr(self, stored)
        if value is None:
            setattr(self, stored, None)
        elif parts is not None and value.shape != parts.shape[:-1]:
            raise InputError(
                f"{type(self).__name__}.{name} has shape {tuple(parts.shape[:-1])}, "
                f"but was given {tuple(value.shape)}"
            )
        elif isinstance(value, ParameterView):
            if value._base is parts and value.data_ptr() != parts.data_ptr():
                _refill(parts, value)  # it was put aside, as `torch.func.functional_call` does
            setattr(self, stored, value._base)
        elif value.requires_grad and torch.is_grad_enabled() and not isinstance(value, Parameter):
            raise InputError(
                f"Assigning to {type(self).__name__}.{name} copies values, so no gradient would "
                f"reach this tensor. Detach it, or pass torch.view_as_real of it to "
                f"torch.func.functional_call as '{stored}'."
            )
        elif parts is None or isinstance(value, Parameter):
            trainable = value.requires_grad or not isinstance(value, Parameter)
            setattr(self, stored, Parameter(to_parts(value.detach()).contiguous(), trainable))
        elif stored in self._parameters or stored in self._buffers:
            _refill(parts, value)
        else:  # parametrised, so `parts` is only a result
            setattr(self, stored, to_parts(value.detach()).to(parts, copy=True))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        def keeping_parts(tensor: Tensor) -> Tensor:
            if tensor.dim() in (4, 5) and tensor.shape[-1] == 2:
                # Memory formats apply to these ranks alone, and would pull the two parts apart.
                result = fn(tensor[None, None])[0, 0].detach()
            else:
                result = fn(tensor)
            return result.real.clone() if result.is_complex() > tensor.is_complex() else result

        super()._apply(keeping_parts, recurse)  # type: ignore[no-untyped-call]
        return self

    def _load_from_state_dict(
        self, state_dict: Any, prefix: str, *rest: Any, **options: Any
    ) -> None:
        """Accept `weight` for `weight_parts`, so that the weights of torch's layers load."""
        for key in (prefix + name for name in self._complex_names):
            if key in state_dict and f"{key}_parts" not in state_dict:
                state_dict[f"{key}_parts"] = to_parts(state_dict.pop(key))
        super()._load_from_state_dict(state_dict, prefix, *rest, **options)


@torch.inference_mode(False)
def _refill(parts: Tensor, value: Tensor) -> None:
    """Give `parts` these values in new memory, so that an earlier view keeps the old ones."""
    parts.data = torch.empty_like(parts).copy_(to_parts(value.detach()))
    torch.autograd.graph.increment_version(parts)  # a backward pass that needs them must fail
