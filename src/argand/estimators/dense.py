"""CosNet on tables and vectors."""

import math
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from argand.estimators.base import Classifier, ModuleEstimator, Regressor
from argand.estimators.scaling import Scaling
from argand.estimators.validation import Array
from argand.models.cosnet import CosNet
from argand.training import Recipe, train


class _Dense(ModuleEstimator):
    def __init__(
        self,
        *,
        epochs: int | None = None,
        checkpoint: str | Path | None = None,
        resume: bool = False,
        random_state: Any = None,
        device: str | None = None,
    ) -> None:
        self.epochs = epochs
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state
        self.device = device

    def _fit_module(self, rows: Array, targets: Tensor) -> nn.Module:
        scaling = Scaling.of(rows)
        network = CosNet(rows.shape[1], self.n_outputs_, (128,), complex_input=self.complex_input_)
        epochs = self.epochs or math.ceil(500 / math.ceil(len(rows) / 128))
        train(
            network,
            scaling.apply(rows),
            targets,
            F.mse_loss if targets.is_floating_point() else F.cross_entropy,
            Recipe(epochs, learning_rate=1e-2, schedule="cosine"),
            device=self.device or "cpu",
            checkpoint=self.checkpoint,
            resume=self.resume,
        )
        return scaling.wrap(network, rows.shape[1:], self.n_outputs_)


class CosNetClassifier(_Dense, Classifier):
    """CosNet for classes, on real or complex `(n, features)` rows."""


class CosNetRegressor(_Dense, Regressor):
    """CosNet for real, complex or several quantities, on real or complex `(n, features)` rows."""
