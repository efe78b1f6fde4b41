"""Learns a system that takes a complex series to another, such as an amplifier or a channel."""

import math
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from torch.nn import functional as F

from argand.errors import InputError
from argand.estimators.base import seeded
from argand.estimators.gradient import GradientEstimator
from argand.estimators.scaling import Scaling, as_tensor, pieces
from argand.estimators.validation import Array, input_errors, unwrapped
from argand.models.envelope import EnvelopeFilter
from argand.progress import track
from argand.training import Recipe

WINDOW, BATCH = 384, 1536  # target samples in one training window, and in one step
STEPS, MOST_EPOCHS = 2000, 500  # what `epochs=None` aims for
PIECE = 1 << 15  # samples predicted at once


class SeriesToSeriesRegressor(RegressorMixin, GradientEstimator):  # type: ignore[misc]
    """`argand.models.EnvelopeFilter`, fitted to the input `X` and output `y` of a system.

    Each is complex, `(length,)`, `(n, length)` or `(n, channels, length)`; they may differ in
    channels. They must be aligned to within a fraction of `memory`, the number of samples on each
    side that an output depends on. Prediction takes any length, and gives as many samples.
    Training writes its state to the file `checkpoint`, and carries on from it with `resume`.
    """

    certificate_refusal = (
        "The samples of a series depend on each other, so they certify nothing about a "
        "SeriesToSeriesRegressor. Measure it with nmse() on a separate recording."
    )

    def __init__(
        self,
        *,
        memory: int = 48,
        filters: int = 12,
        features: int = 8,
        epochs: int | None = None,
        checkpoint: str | Path | None = None,
        resume: bool = False,
        random_state: Any = None,
        device: str | None = None,
    ) -> None:
        self.memory = memory
        self.filters = filters
        self.features = features
        self.epochs = epochs
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the system that gave `y` for `X`."""
        if self.memory < 0 or min(self.filters, self.features) < 1:
            raise InputError("memory must be 0 or more, and filters and features at least 1.")
        inputs, targets = _series(X, "X"), _series(y, "y")
        if inputs.shape[::2] != targets.shape[::2]:
            raise InputError(
                f"y needs a sample for each one of X, but X is {np.shape(X)} and y {np.shape(y)}."
            )
        scaling, target_scaling = (
            Scaling.of(series, per_channel=True, centered=False) for series in (inputs, targets)
        )
        windows, wanted = _windows(
            scaling.apply(inputs), target_scaling.apply(targets), self.memory
        )
        batch = math.ceil(BATCH / wanted.shape[-1])
        epochs = min(math.ceil(STEPS * batch / len(windows)), MOST_EPOCHS)
        recipe = Recipe(
            epochs if self.epochs is None else self.epochs,
            batch,
            learning_rate=0.015,
            schedule="cosine",
            warmup=0.03,
            seed=self._order_seed,
        )
        with seeded(self.random_state):
            network = EnvelopeFilter(
                inputs.shape[1],
                targets.shape[1],
                memory=self.memory,
                filters=self.filters,
                features=self.features,
            )
        self._train(network.unpadded, windows, wanted, recipe, _log_error)
        module = scaling.wrap(network, (inputs.shape[1], -1), 1)
        # One scale serves all channels, and the last filters carry the ratios between them.
        module.output_scale.fill_(largest := target_scaling.scale.max())
        for layer in (network.unpadded.after, network.unpadded.linear):
            layer.weight.detach().mul_(
                as_tensor(target_scaling.scale / largest)[..., None].to(self._device)
            )
        self.module_ = module.to(self._device).eval()
        self.channels_, self.channel_axis_ = inputs.shape[1], np.ndim(y) == 3
        return self

    @torch.no_grad()
    def predict(self, X: Any) -> Array:
        """The system's output, with a channel axis if the training targets had one."""
        check_is_fitted(self)
        inputs = _series(X, "X")
        if inputs.shape[1] != self.channels_:
            raise InputError(
                f"X has {inputs.shape[1]} channels, but the model was fitted on {self.channels_}."
            )
        network = self.module_.get_submodule("network")
        assert isinstance(network, EnvelopeFilter)
        memory, device = network.memory, next(network.parameters()).device
        count, _, length = inputs.shape
        outputs = np.empty((count, network.config["out_channels"], length), np.complex128)
        for rows in pieces(inputs, PIECE):
            for start in track(range(0, length, PIECE), "Predicting"):
                before = min(start, memory)
                piece = inputs[rows, :, start - before : start + PIECE + memory]
                result = self.module_(as_tensor(piece).to(device))[..., before : before + PIECE]
                outputs[rows, :, start : start + PIECE] = result.cpu().numpy()
        if self.channel_axis_:
            return outputs
        return outputs.ravel() if np.ndim(X) == 1 else outputs[:, 0]

    def nmse(self, X: Any, y: Any, *, margin: int = 0) -> float:
        """The error's power over that of `y`, in dB, without `margin` samples at each end."""
        predicted, truth = _series(self.predict(X), "The prediction"), _series(y, "y")
        if predicted.shape != truth.shape:
            raise InputError(f"y is {truth.shape}, but the model gives {predicted.shape}.")
        if not 0 <= 2 * margin < truth.shape[-1]:
            raise InputError(f"margin must be 0 or more, and under half of {truth.shape[-1]}.")
        kept = slice(margin, truth.shape[-1] - margin)
        if not truth[..., kept].any():
            raise InputError("y is 0 throughout, so it has no power to measure the error against.")
        error, signal = (
            np.hypot.reduce(abs(z[..., kept]), axis=None) for z in (predicted - truth, truth)
        )
        return float(20 * np.log10(error / signal))

    def score(self, X: Any, y: Any) -> float:
        """The fraction of the power of `y` that the model explains."""
        return float(1 - 10 ** (self.nmse(X, y) / 10))


@input_errors()
def _series(values: Any, name: str) -> Array:
    """`values` as `(n, channels, length)`."""
    array = np.asarray(unwrapped(values))
    if not np.iscomplexobj(array):
        raise InputError(
            f"{name} must be complex series of one length. Join I and Q as I + 1j * Q; "
            "for a real signal, scipy.signal.hilbert gives the complex form."
        )
    if not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(
            f"{name} should be (length,), (n, length) or (n, channels, length), not {array.shape}."
        )
    if array.ndim == 2 and array.shape[1] == 1 < len(array):
        raise InputError(
            f"{name} is {array.shape}, which reads as {len(array):,} series of one sample. "
            "Pass one series as (length,)."
        )
    if not (finite := np.isfinite(array)).all():
        place = [int(index) for index in np.unravel_index(finite.argmin(), array.shape)]
        raise InputError(f"{name}{place} is NaN or infinite. Cut the series around it.")
    array = array if array.dtype == np.complex64 else array.astype(complex, copy=False)
    return array if array.ndim == 3 else array.reshape(-1, 1, array.shape[-1])


def _windows(inputs: Tensor, targets: Tensor, memory: int) -> tuple[Tensor, Tensor]:
    """Windows that cover the targets, and the inputs that each depends on."""
    if inputs.shape[-1] > 4 * memory:  # long enough to leave out the ends, which lack context
        targets = targets[..., memory : targets.shape[-1] - memory]
    else:
        inputs = F.pad(inputs, (memory, memory))
    count = math.ceil(targets.shape[-1] / WINDOW)
    size = targets.shape[-1] // count
    cut = [inputs.unfold(-1, size + 2 * memory, size), targets.unfold(-1, size, size)]
    return cut[0].transpose(1, 2).flatten(0, 1), cut[1].transpose(1, 2).flatten(0, 1)


def _log_error(outputs: Tensor, targets: Tensor) -> Tensor:
    # The logarithm keeps Adam's steps from fading while the error falls by tens of decibels.
    return (torch.view_as_real(outputs - targets).square().mean() + 1e-12).log()
