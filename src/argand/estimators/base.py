"""What every estimator shares: checked input, encoded targets, and a torch module that predicts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from argand.errors import InputError
from argand.estimators.distances import as_rows_alike
from argand.estimators.repeats import SeenRows
from argand.estimators.scaling import LEAST_SCALE, Scaling, as_tensor, pieces
from argand.estimators.validation import (
    Array,
    check_labels,
    check_lengths,
    check_quantities,
    check_rows,
    input_errors,
    label_column,
)
from argand.models.scaled import Scaled
from argand.progress import track
from argand.training.loop import available_device


@contextmanager
def seeded(random_state: Any) -> Iterator[None]:
    """Seed torch for a fit, with gradients on, and leave the caller's random state alone."""
    with input_errors():
        seed = check_random_state(random_state).randint(2**31)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        yield


class ModuleEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose predictions come from `module_`, which takes rows as users give them.

    A subclass takes `random_state` and `device`, and implements `_fit_module`.
    """

    certificate_refusal: ClassVar[str | None] = None  # why held-out rows cannot certify it

    random_state: Any
    device: str | None
    module_: nn.Module
    n_outputs_: int  # the width of the module's real output
    _rows_at_once = 1024  # the most that one call of the module predicts

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of `X` and their targets `y`. A fit that fails changes nothing."""
        before = vars(self).copy()
        try:
            self._fit(X, y)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "module_")

    @property
    def _device(self) -> torch.device:
        return available_device(self.device or "cpu")

    def _fit(self, X: Any, y: Any) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        rows = check_rows(self, X, reset=True)
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        targets = self._fit_targets(y)
        check_lengths(rows, targets)
        self.seen_rows_ = SeenRows.of(rows)
        with seeded(self.random_state):
            module = self._fit_module(rows, as_tensor(targets))
        self.module_ = self._in_target_units(module).eval()

    def _fit_module(self, rows: Array, targets: Tensor) -> nn.Module:
        """A trained module from `rows` to `n_outputs_` values. Torch's generator is seeded."""
        raise NotImplementedError

    def _fit_targets(self, y: Any) -> Array:
        raise NotImplementedError

    def _in_target_units(self, module: nn.Module) -> nn.Module:
        return module

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        rows = check_rows(self, X, reset=False)
        device = next(self.module_.parameters()).device
        outputs = np.empty((len(rows), self.n_outputs_))
        with torch.no_grad():
            for piece in track(
                pieces(rows, min(1 << 19, self._rows_at_once * rows[0].size)), "Predicting"
            ):
                outputs[piece] = self.module_(as_tensor(rows[piece]).to(device)).cpu().numpy()
        return outputs


class Classifier(ClassifierMixin, ModuleEstimator):  # type: ignore[misc]
    """`_fit_module` gets each row's index in `classes_`, and its module gives logits."""

    def predict(self, X: Any) -> Array:
        """The most likely class of each row."""
        best = self._outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Array:
        """`(n, classes)` probabilities, in the order of `classes_`."""
        return np.asarray(softmax(self._outputs(X), axis=1))

    def decision_function(self, X: Any) -> Array:
        """`(n, classes)` logits; with two classes, `(n,)` log-odds of the second."""
        logits = self._outputs(X)
        return logits[:, 1] - logits[:, 0] if self.n_outputs_ == 2 else logits

    def _fit_targets(self, y: Any) -> Array:
        self.classes_, indices = np.unique(check_labels(y), return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"Every row has the label {self.classes_.tolist()[0]!r}: that is one class, "
                "and a classifier needs at least two."
            )
        self.n_outputs_ = len(self.classes_)
        return indices.astype(np.int64)

    def _class_indices(self, y: Any) -> Array:
        """Each label's index in `classes_`, or −1 if it is not there."""
        index = {label: number for number, label in enumerate(self.classes_.tolist())}
        return np.array([index.get(label, -1) for label in label_column(y).tolist()])


class Regressor(RegressorMixin, ModuleEstimator):  # type: ignore[misc]
    """`_fit_module` gets standardised real targets `(n, n_outputs_)` and returns a `Scaled`.

    A complex target takes two outputs: its real part, then its imaginary part.
    """

    def predict(self, X: Any) -> Array:
        """The predicted targets, shaped like the training targets."""
        outputs = self._outputs(X)
        values = outputs.view(np.complex128) if self.complex_targets_ else outputs
        return values.reshape(len(values), *self.target_shape_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over targets. For a complex target, errors are moduli."""
        predicted = self.predict(X)
        truth, predicted = as_rows_alike(check_quantities(y), predicted)
        # In units of the largest target, so that squares of 1e200 or 1e-200 survive.
        units = abs(truth).max(axis=0)
        units = np.where(units > 0, units.clip(min=LEAST_SCALE), 1)
        truth, predicted = truth / units, predicted / units
        mean = np.average(truth, axis=0, weights=sample_weight)
        error, spread = (
            np.average(abs(truth - guess) ** 2, axis=0, weights=sample_weight)
            for guess in (predicted, mean)
        )
        # As in scikit-learn, a constant target scores 1 if it is met exactly, and otherwise 0.
        unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0)
        return float(np.mean(1 - unexplained))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit_targets(self, y: Any) -> Array:
        values = check_quantities(y)
        self.target_shape_ = list(values.shape[1:])
        self.complex_targets_ = bool(np.iscomplexobj(values))
        columns = values.reshape(len(values), -1)
        scaling = Scaling.of(columns)
        # The level at which a certificate clips the loss: the error of always guessing the mean.
        self.loss_clip_ = float(np.hypot.reduce(scaling.scale))
        self.target_center_ = np.ascontiguousarray(scaling.center).view(np.float64)
        self.target_scale_ = scaling.scale.repeat(1 + self.complex_targets_)
        self.n_outputs_ = len(self.target_scale_)
        return self._standard_targets(values)

    def _standard_targets(self, values: Array) -> Array:
        dtype = np.complex128 if self.complex_targets_ else np.float64
        parts = np.ascontiguousarray(values, dtype).reshape(len(values), -1).view(np.float64)
        return np.asarray((parts - self.target_center_) / self.target_scale_, np.float32)

    def _in_target_units(self, module: nn.Module) -> nn.Module:
        assert isinstance(module, Scaled)
        module.output_center.copy_(as_tensor(self.target_center_))
        module.output_scale.copy_(as_tensor(self.target_scale_))
        return module
