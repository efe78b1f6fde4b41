"""What the estimators that train by gradient share: a loss, a device and a checkpoint."""

import numbers
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from argand.estimators.base import ModuleEstimator
from argand.training import Recipe, train


def task_loss(outputs: Tensor, targets: Tensor, reduction: str = "mean") -> Tensor:
    """The squared error for quantities, and cross-entropy for class indices."""
    if targets.is_floating_point():
        return F.mse_loss(outputs, targets.to(outputs.dtype), reduction=reduction)
    return F.cross_entropy(outputs, targets, reduction=reduction)


class GradientEstimator(ModuleEstimator):
    """A subclass takes `epochs`, `checkpoint` and `resume`, and trains through `_train`."""

    epochs: int | None
    checkpoint: str | Path | None
    resume: bool

    @property
    def _order_seed(self) -> int:
        """Orders the rows. A resumed run needs the same order, even with no `random_state`."""
        return int(self.random_state) if isinstance(self.random_state, numbers.Integral) else 0

    def _train(
        self,
        network: nn.Module,
        inputs: Tensor,
        targets: Tensor,
        recipe: Recipe,
        loss: Callable[[Tensor, Tensor], Tensor] = task_loss,
        **options: Any,
    ) -> None:
        self.history_ = train(
            network,
            inputs,
            targets,
            loss,
            recipe,
            device=self._device,
            checkpoint=self.checkpoint,
            resume=self.resume,
            **options,
        )
