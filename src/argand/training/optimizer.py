"""SGD, Adam and AdamW through torch's fused functional forms.

The classes in `torch.optim` import the compiler on first use, which takes longer than many a
whole fit, and their bookkeeping is a large part of a small model's step.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from argand.training.recipe import Recipe


def real_view(tensor: Tensor) -> Tensor:
    """The same memory as real numbers, which fused kernels and safetensors need."""
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


class Optimizer:
    """Updates a model's trainable parameters. `state` holds all that a checkpoint needs."""

    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self.recipe = recipe
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.state: dict[str, Tensor] = {}
        self._slots: list[tuple[Tensor, ...]] = []
        for index, parameter in enumerate(self.parameters):
            parameter.grad = None
            weight = real_view(parameter.detach())
            state = {"mean": torch.zeros_like(weight)}
            if recipe.optimizer != "sgd":
                state["square"] = torch.zeros_like(weight)
                state["steps"] = weight.new_zeros((), dtype=torch.float32)
            self._slots.append((weight, *state.values()))
            self.state |= {f"{index}.{name}": value for name, value in state.items()}

    def step(self, rate: float) -> None:
        """Apply the gradients, and clear them."""
        recipe = self.recipe
        if recipe.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.parameters, recipe.clip_norm, foreach=True)
        rows = []
        for parameter, slot in zip(self.parameters, self._slots, strict=True):
            if parameter.grad is not None:
                rows.append((real_view(parameter.grad), *slot))
                parameter.grad = None
        gradients, weights, means, *rest = map(list, zip(*rows, strict=True))
        if recipe.optimizer == "sgd":
            sgd(
                weights,
                gradients,
                means if recipe.momentum else [],
                fused=True,
                lr=rate,
                momentum=recipe.momentum,
                weight_decay=recipe.weight_decay,
                dampening=0.0,
                nesterov=False,
                maximize=False,
            )
        else:
            squares, steps = rest
            adam(
                weights,
                gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                lr=rate,
                beta1=recipe.momentum,
                beta2=0.999,
                eps=1e-8,
                weight_decay=recipe.weight_decay,
                decoupled_weight_decay=recipe.optimizer == "adamw",
                amsgrad=False,
                maximize=False,
            )
