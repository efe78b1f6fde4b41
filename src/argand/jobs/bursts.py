"""Synthetic radio bursts, so that the demo needs no download."""

import numpy as np

from argand.data.dataset import Array

_SAMPLES_PER_SYMBOL = 4
_SNR_DECIBELS = (0, 16)
_LEVELS = np.array([-3, -1, 1, 3])
_CONSTELLATIONS = {
    "BPSK": np.array([-1, 1]),
    "QPSK": np.exp(0.5j * np.pi * np.arange(4)),
    "16-QAM": (_LEVELS + 1j * _LEVELS[:, None]).ravel(),
    "OOK": np.array([0, 1]),
}
MODULATIONS = (*_CONSTELLATIONS, "2-FSK")


def noisy_bursts(count: int, random: np.random.Generator, length: int = 256) -> tuple[Array, Array]:
    """Independent I/Q bursts `(count, length)`, and the modulation of each.

    Each has its own symbols, timing, carrier phase, frequency offset and signal-to-noise ratio.
    """
    labels = random.choice(MODULATIONS, count)
    bursts = np.stack([_baseband(label, length, random) for label in labels])
    bursts /= np.sqrt(np.mean(abs(bursts) ** 2, axis=1, keepdims=True))
    offset, phase = random.normal(0, 1e-3, (count, 1)), random.random((count, 1))
    bursts *= np.exp(2j * np.pi * (offset * np.arange(length) + phase))
    deviation = 10 ** (-random.uniform(*_SNR_DECIBELS, (count, 1)) / 20)
    noise = random.normal(0, 0.5**0.5, (count, 2 * length)).view(complex)
    return (bursts + deviation * noise).astype(np.complex64), labels


def _baseband(modulation: str, length: int, random: np.random.Generator) -> Array:
    symbols = length // _SAMPLES_PER_SYMBOL + 3
    if modulation == "2-FSK":
        tones = random.choice([-1, 1], symbols).repeat(_SAMPLES_PER_SYMBOL)
        signal = np.exp(0.5j * np.pi * tones.cumsum() / _SAMPLES_PER_SYMBOL)
    else:
        steps = random.choice(_CONSTELLATIONS[modulation], symbols).repeat(_SAMPLES_PER_SYMBOL)
        signal = np.convolve(steps, np.hanning(_SAMPLES_PER_SYMBOL + 1), "valid")
    start = random.integers(_SAMPLES_PER_SYMBOL)
    return np.asarray(signal[start : start + length], complex)
