"""Estimators around Chen et al.'s complex networks, for images and series."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from argand.estimators.base import Classifier, Regressor
from argand.estimators.gradient import GradientEstimator
from argand.estimators.scaling import Scaling, as_tensor, without_strays
from argand.estimators.validation import Array
from argand.models.complex_networks import ComplexCNN, ComplexMLP
from argand.models.scaled import standardize
from argand.training import Recipe

STEPS = 1000  # what `epochs=None` aims for, within these limits on the epochs:
FEWEST_EPOCHS, MOST_EPOCHS = 5, 100


class _Network(GradientEstimator):
    batch_size: int
    learning_rate: float

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _build(self, rows: Array) -> tuple[nn.Module, Scaling, Array]:
        """The untrained network, its scaling, and the rows in the shape that it takes."""
        raise NotImplementedError

    def _fit_module(self, rows: Array, targets: Tensor) -> nn.Module:
        network, scaling, rows = self._build(rows)
        automatic = math.ceil(STEPS * self.batch_size / len(rows))
        epochs = min(max(automatic, FEWEST_EPOCHS), MOST_EPOCHS)
        recipe = Recipe(
            epochs if self.epochs is None else self.epochs,
            self.batch_size,
            "adamw",
            self.learning_rate,
            weight_decay=0.05,
            schedule="cosine",
            warmup=0.05,
            seed=self._order_seed,
        )
        center, scale = (as_tensor(a).to(self._device) for a in (scaling.center, scaling.scale))
        # Scaling batch by batch lets 8-bit images stay 8-bit in memory.
        self._train(
            network,
            as_tensor(rows),
            targets,
            recipe,
            convert=lambda batch: standardize(batch, center, scale, torch.float32),
        )
        return scaling.wrap(network, rows.shape[1:], self.n_outputs_).to(self._device)


class _CNN(_Network):
    def __init__(
        self,
        *,
        stages: Sequence[Sequence[int]] = ((10,), (20,)),
        kernel_size: int = 5,
        hidden: Sequence[int] = (500,),
        activation: str = "crelu",
        pooling: str = "split",
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 2e-3,
        checkpoint: str | Path | None = None,
        resume: bool = False,
        random_state: Any = None,
        device: str | None = None,
    ) -> None:
        self.stages = stages
        self.kernel_size = kernel_size
        self.hidden = hidden
        self.activation = activation
        self.pooling = pooling
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state
        self.device = device

    def _build(self, rows: Array) -> tuple[nn.Module, Scaling, Array]:
        rows = rows[:, None] if rows.ndim == 2 else rows
        network = ComplexCNN(
            rows.shape[1:],
            self.n_outputs_,
            stages=self.stages,
            kernel_size=self.kernel_size,
            hidden=self.hidden,
            activation=self.activation,
            pooling=self.pooling,
        )
        return network, Scaling.of(without_strays(rows), per_channel=True), rows


class _MLP(_Network):
    def __init__(
        self,
        *,
        hidden: Sequence[int] = (500, 200),
        activation: str = "crelu",
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 2e-3,
        checkpoint: str | Path | None = None,
        resume: bool = False,
        random_state: Any = None,
        device: str | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state
        self.device = device

    def _build(self, rows: Array) -> tuple[nn.Module, Scaling, Array]:
        network = ComplexMLP(
            rows.shape[1:], self.n_outputs_, hidden=self.hidden, activation=self.activation
        )
        return network, Scaling.of(without_strays(rows), per_channel=True), rows


class ComplexCNNClassifier(_CNN, Classifier):
    """`argand.models.ComplexCNN` for classes, trained with AdamW.

    `X` is real or complex: `(n, length)`, `(n, channels, length)` or `(n, channels, height,
    width)`. Pooling is on each part by default, since pooling by modulus has no Lipschitz constant.
    Training writes its state to the file `checkpoint`, and carries on from it with `resume`.
    """


class ComplexCNNRegressor(_CNN, Regressor):
    """`ComplexCNNClassifier`'s network, for real, complex or several quantities."""


class ComplexMLPClassifier(_MLP, Classifier):
    """`argand.models.ComplexMLP` for classes, on flattened rows; as `ComplexCNNClassifier`."""


class ComplexMLPRegressor(_MLP, Regressor):
    """`ComplexMLPClassifier`'s network, for real, complex or several quantities."""
