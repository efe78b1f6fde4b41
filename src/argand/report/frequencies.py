"""The frequencies that a fitted model relies on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from argand.data.dataset import Array
from argand.estimators.scaling import Scaling, as_tensor
from argand.models import CosNet
from argand.report.plots import Plot, spectrum

_COLUMNS_SHOWN = 15
_GRADIENT_ROWS = 32


@dataclass(frozen=True)
class Bars:
    caption: str
    bars: list[tuple[str, float]]  # longest first


def reliance(model: Any, rows: Array, columns: Sequence[str] | None) -> Plot | Bars:
    """A spectrum for series and images; for a table, a bar for each of its `columns`.

    `rows` are a few training rows, shaped as their file gave them.
    """
    network = getattr(model.module_, "network", model.module_)
    if profile := hasattr(network, "frequency_profile") and network.frequency_profile():
        frequencies, weights = map(np.asarray, profile)
        caption = "The spectra of the model's filters, each weighted by its part in the readout."
        if np.iscomplexobj(rows):
            caption += " Where a filter reads an envelope, the frequency is that of the envelope."
        return spectrum(caption, "cycles per sample", frequencies, weights)
    if isinstance(network, CosNet):
        directions = _weighted_frequencies(network).reshape(-1, *rows.shape[1:])
        source = "The learned frequencies Ω and Ω′, each weighted by its part in the readout"
        unit = "in radians for one standard deviation of the column"
    else:
        directions = _gradients(model, rows[:_GRADIENT_ROWS])
        source = "The gradient of the model's answer on training rows"
        unit = "for one standard deviation of the column"
        if columns is not None:
            directions = directions * Scaling.of(rows).scale
    if columns is None:
        frequencies, weights = _amplitudes(directions, images=rows.ndim == 4)
        unit = "cycles per pixel" if rows.ndim == 4 else "cycles per sample"
        return spectrum(f"{source}, as a spectrum.", unit, frequencies, weights)
    sizes = np.hypot.reduce(abs(directions), axis=0)
    longest = np.argsort(-sizes)[:_COLUMNS_SHOWN]
    caption = f"{source}: the root mean square along each column, {unit}."
    if len(longest) < len(sizes):
        caption += f" These are the {len(longest)} largest of {len(sizes):,}."
    return Bars(caption, [(columns[i], float(sizes[i])) for i in longest])


def _weighted_frequencies(network: CosNet) -> Array:
    """The rows of [Ω; Ω′], times weights whose squares sum to 1."""
    folded = network.folded()
    omega = folded.kernel_map.frequencies.weight.numpy(force=True)
    if folded.kernel_map.complex_input:
        real, imaginary = np.split(omega, 2, axis=1)
        omega = real + 1j * imaginary
    # The readout has a column for each feature's real part, then one for each imaginary part.
    power = (folded.readout.weight.numpy(force=True) ** 2).sum(0).reshape(2, -1).sum(0)
    return np.asarray(omega * np.sqrt(np.tile(power, 2) / (2 * power.sum() or 1))[:, None])


def _gradients(model: Any, rows: Array) -> Array:
    """Each row's gradient, over √rows: of the leading logit's lead, or of the summed outputs."""
    x = as_tensor(rows.astype(np.result_type(rows, np.float32))).requires_grad_()
    with torch.enable_grad():
        device = next(model.module_.parameters()).device
        outputs = model.module_(x.reshape(len(x), *model.row_shape_).to(device))
        answers = outputs.amax(1) - outputs.mean(1) if hasattr(model, "classes_") else outputs
        (gradients,) = torch.autograd.grad(answers.sum(), x)
    return np.asarray(np.nan_to_num(gradients.numpy(force=True)) / np.sqrt(len(rows)))


def _amplitudes(directions: Array, *, images: bool) -> tuple[Array, Array]:
    """The root mean square of the directions' spectra; for images, over each ring."""
    directions = directions / (abs(directions).max() or 1)
    axes = (-2, -1) if images else (-1,)
    power = abs(np.fft.fftn(directions, axes=axes)) ** 2
    power = power.reshape(-1, *directions.shape[axes[0] :]).mean(0)
    grids = np.meshgrid(*map(np.fft.fftfreq, power.shape), indexing="ij")
    if images:
        frequencies = np.round(np.hypot(*grids) * max(power.shape)) / max(power.shape)
    else:
        frequencies = grids[0] if np.iscomplexobj(directions) else abs(grids[0])
    distinct, place = np.unique(frequencies.ravel(), return_inverse=True)
    return distinct, np.sqrt(np.bincount(place, power.ravel()) / np.bincount(place))
