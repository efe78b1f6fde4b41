"""Losses between a real or complex output and a real or complex target. Each is real."""

from typing import Literal

import torch
from torch import Tensor

from argand.errors import InputError
from argand.nn.parts import to_parts
from argand.nn.polar import modulus


class _Loss(torch.nn.Module):
    def __init__(self, *, reduction: Literal["mean", "sum", "none"] = "mean") -> None:
        super().__init__()
        if reduction not in ("mean", "sum", "none"):
            raise InputError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
        self.reduction = reduction

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        # Broadcasting (n, 1) against (n,) would train on n² wrong pairs.
        if input.shape != target.shape:
            raise InputError(
                f"{type(self).__name__} needs an output and a target of one shape, "
                f"got {tuple(input.shape)} and {tuple(target.shape)}"
            )
        return self._loss(input - target)

    def _loss(self, error: Tensor) -> Tensor:
        raise NotImplementedError

    def _reduce(self, losses: Tensor) -> Tensor:
        if self.reduction == "none":
            return losses
        return losses.mean() if self.reduction == "mean" else losses.sum()


class L1Loss(_Loss):
    """|output − target| for each value: the mean absolute error."""

    def _loss(self, error: Tensor) -> Tensor:
        return self._reduce(modulus(error))


class MSELoss(_Loss):
    """|output − target|² for each value: the mean squared error."""

    def _loss(self, error: Tensor) -> Tensor:
        parts = to_parts(error)
        if self.reduction == "none":
            return (parts * parts).sum(-1)
        total = torch.nn.functional.mse_loss(
            parts, parts.new_zeros(()).expand_as(parts), reduction="sum"
        )
        return total / error.numel() if self.reduction == "mean" else total


class L2Loss(_Loss):
    """‖output − target‖₂ for each sample of `(N, ...)`, not squared: the loss of Chen et al."""

    def _loss(self, error: Tensor) -> Tensor:
        return self._reduce(torch.linalg.vector_norm(to_parts(error).flatten(1), dim=1))
