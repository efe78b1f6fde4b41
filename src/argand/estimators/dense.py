"""CosNet on tables and vectors."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from argand.errors import InputError
from argand.estimators.base import Classifier, Regressor, seeded
from argand.estimators.columns import column_scaling
from argand.estimators.gradient import task_loss
from argand.estimators.scaling import as_tensor
from argand.estimators.spectrum import Spectrum, learn_spectrum
from argand.estimators.streaming import StreamingEstimator
from argand.estimators.validation import Array, check_quantities, check_rows, label_column
from argand.estimators.waves import Waves, solve_waves, trainable
from argand.models.scaled import LIMIT
from argand.nn.spectral import real_channels
from argand.training import Recipe

FEWEST_ROWS = 64  # for training by gradient, which sets an eighth of them aside
STEPS, FEWEST_EPOCHS = 1500, 20  # what `epochs=None` allows at least


class _Dense(StreamingEstimator):
    _rows_at_once = 64  # each has thousands of angles, which should stay in the cache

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
        if self.epochs is not None and self.epochs < 0:
            raise InputError(f"epochs must be None, or 0 or more, not {self.epochs}.")
        scaling = column_scaling(rows)
        x = real_channels(scaling.apply(rows), -1).to(self._device)
        targets = targets.to(self._device)
        spectrum = learn_spectrum(x, targets)
        frequencies, amplitudes = spectrum.draw(_frequency_count(*x.shape), x)
        with seeded(self._order_seed):  # a resumed run must hold back the same rows
            waves, ridge = solve_waves(frequencies, amplitudes, spectrum.noise.item(), x, targets)
        self.trained_share_, self.history_ = 0.0, []
        if self.epochs != 0 and len(x) >= FEWEST_ROWS:
            held, solved = ridge.rows[: len(x) // 8], ridge.held_out[: len(x) // 8]
            network = self._train_frequencies(spectrum, x, targets, held)
            self.trained_share_ = share = _share(solved, network(x[held]).detach(), targets[held])
            if share:
                trained = share * Waves.of(network)
                waves = trained if share == 1 else (1 - share) * waves + trained
        self._restart(len(rows))
        network = waves.network(self.complex_input_)
        return scaling.wrap(network, rows.shape[1:], self.n_outputs_).to(self._device)

    def _train_frequencies(
        self, spectrum: Spectrum, x: Tensor, targets: Tensor, held: Tensor
    ) -> nn.Module:
        """A narrow network, at the epoch that did best on the `held` rows."""
        network = trainable(spectrum.sensitivity().cpu(), self.n_outputs_)
        batch = min(max(len(x) // 128, 128), 512)
        epochs = self.epochs or max(STEPS * batch // max(len(x), 4 * batch), FEWEST_EPOCHS)
        recipe = Recipe(
            epochs,
            batch,
            "adamw",
            0.03,
            weight_decay=0.2,
            schedule="cosine",
            patience=self.epochs or max(epochs // 3, FEWEST_EPOCHS),
            seed=self._order_seed,
        )

        def validate(epoch: int) -> dict[str, float]:
            with torch.no_grad():
                return {"validation_loss": float(task_loss(network(x[held]), targets[held]))}

        rest = torch.ones_like(x[:, 0], dtype=torch.bool).index_fill_(0, held, False)
        self._train(network, x[rest], targets[rest], recipe, on_epoch=validate)
        return network


def _frequency_count(rows: int, columns: int) -> int:
    """More rows can use more frequencies, until the solve or Ω itself grows too costly."""
    affordable = min(int(2e5 / rows**0.5), 2**22 // columns)
    return max(min(2 * rows, 2048, affordable), 256)


def _share(solved: Tensor, trained: Tensor, targets: Tensor) -> float:
    """The weight of `trained` in the best mix; 0 if that gains less than one standard error."""
    shares = [tenths / 10 for tenths in range(11)]
    mixes = [torch.lerp(solved.double(), trained, share) for share in shares]
    losses = torch.stack(
        [task_loss(mix, targets, "none").view(len(mix), -1).sum(1) for mix in mixes]
    )
    best = int(losses.mean(1).argmin())
    gains = losses[0] - losses[best]
    return shares[best] if gains.mean() > gains.std() / len(gains) ** 0.5 else 0.0


class CosNetClassifier(_Dense, Classifier):
    """CosNet for classes, on real or complex `(n, features)` rows. See `CosNetRegressor`."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from some more rows. The first call needs `classes`: every label that can occur."""
        first = not hasattr(self, "module_")
        if first:
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            self._fit_targets(classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes is not the same as before, when it was {self.classes_}.")
        rows, labels = check_rows(self, X, reset=first), label_column(y)
        indices = self._class_indices(labels)
        if unknown := labels[indices < 0].tolist():
            raise InputError(f"y has the label {unknown[0]!r}, which is not among the classes.")
        self._learn(rows, indices)
        return self

    def _encode(self, y: Array, new: int, *, rescale: bool) -> Tensor:
        return as_tensor(y)


class CosNetRegressor(_Dense, Regressor):
    """CosNet for real, complex or several quantities, on real or complex `(n, features)` rows.

    `fit` learns a spectrum, draws Φ's frequencies from it and solves for the readout. It then
    trains a second, narrow CosNet by gradient, and joins the two if held-back rows favour that.

    Args:
        epochs: Of the gradient training. None chooses by the number of rows, and 0 leaves it out.
        checkpoint: A file that receives the state of that training as it goes.
        resume: Carry on from `checkpoint`, if it exists.
    """

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Learn from some more rows. The first call may have a single row."""
        first = not hasattr(self, "module_")
        rows, values = check_rows(self, X, reset=first), check_quantities(y)
        if not first and (
            list(values.shape[1:]) != self.target_shape_
            or np.iscomplexobj(values) > self.complex_targets_
        ):
            kind = "complex" if self.complex_targets_ else "real"
            raise InputError(
                f"y should be {kind} and {(len(rows), *self.target_shape_)}, as before."
            )
        self._learn(rows, values)
        return self

    def _fit_targets(self, y: Any) -> Array:
        standard = super()._fit_targets(y)
        self.target_sums_ = _power_sums(standard)
        return standard

    def _encode(self, y: Array, new: int, *, rescale: bool) -> Tensor:
        if rescale:
            return as_tensor(self._fit_targets(y))
        standard = self._standard_targets(y).clip(-LIMIT, LIMIT)
        self.target_sums_ = count, total, squares = self.target_sums_ + _power_sums(standard[-new:])
        deviations = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        self.loss_clip_ = float(np.hypot.reduce(deviations * self.target_scale_)) or self.loss_clip_
        return as_tensor(standard)


def _power_sums(values: Array) -> Array:
    return np.stack([(values.astype(np.float64) ** power).sum(0) for power in range(3)])
