"""Convolution through the spectra of small tiles, on the CPU in single precision."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from argand.nn.conv import products
from argand.nn.conv.fft import Complexes
from argand.nn.conv.simd import LANES
from argand.nn.conv.tiles import BY_MODULUS, BY_PART, COPY, Tiled, analyse, synthesise
from argand.nn.conv.tiling import TILES_AT_ONCE, Table, Tiling, padded
from argand.nn.kernels.arrays import Array, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback
from argand.nn.kernels.threads import in_torch_threads

_RULES = {None: COPY, "modulus": BY_MODULUS, "split": BY_PART}
_NOTHING = np.empty(0, np.complex64)
_NANOSECONDS_FOR_A_THREAD = 1e5


class FourierConvolution:
    """One call of a convolution without groups, with CReLU and a max-pool if `pooling` names one.

    Weights, biases and their gradients hold parts on their last axis.
    """

    def __init__(self, tiling: Tiling, pooling: str | None) -> None:
        self.tiling, self.group, self.rule = tiling, tiling.group, _RULES[pooling]
        self.positions = len(tiling.input[1])
        self.blocks = math.ceil(tiling.samples / self.group) * self.positions
        self.finite = True  # whether the output is

    def winners(self) -> Tensor:
        """Room for what `forward` must tell `backward` about the pooling."""
        lanes = self.blocks * self.group * self._pitch(self.tiling.channels[1])
        return to_tensor(_aligned(lanes * len(self.tiling.output[0])))

    def forward(
        self, input: Tensor, weight: Tensor, bias: Tensor, winners: Tensor | None = None
    ) -> tuple[tuple[Tensor], Pullback]:
        output = _aligned(len(input), len(bias), *self.tiling.output_size)
        source = self._tiled(to_array(input), self.tiling.input)
        target = self._tiled(output, self.tiling.output, self.rule, winners)
        filters, offsets = (
            self._filter_spectrum(self._inputs_first(_complex(weight))),
            _complex(bias),
        )

        def work(start: int, stop: int) -> None:
            if not products.forward(source, target, filters, offsets, start, stop, self._scratch()):
                self.finite = False

        _share(work, self.blocks, self.tiling.nanoseconds)
        return (to_tensor(output),), self.backward

    def backward(
        self, grad: Tensor, input: Tensor, weight: Tensor, _: Tensor, winners: Tensor | None = None
    ) -> list[Tensor | None]:
        inputs, outputs = self.tiling.channels
        source = self._tiled(to_array(input), self.tiling.input)
        gradient = self._tiled(to_array(grad), self.tiling.output, self.rule, winners)
        grad_input, target, filters = None, source, _NOTHING[None]
        if input.requires_grad:
            grad_input = to_tensor(_aligned(*input.shape)).zero_()
            target = self._tiled(grad_input.numpy(), self.tiling.input)
            filters = self._filter_spectrum(self._inputs_first(_complex(weight)).swapaxes(0, 1))
        # Tiles overlap in the input's gradient, so there one thread must take a whole sample.
        unit = self.positions if input.requires_grad else 1
        trained = weight.requires_grad
        sums: dict[int, tuple[Complexes, Complexes]] = {}

        def work(start: int, stop: int) -> None:
            spectrum = self._spectrum(inputs, padded(outputs, LANES)) if trained else _NOTHING[None]
            sums[start] = spectrum, np.zeros(outputs, np.complex64)
            arguments = *sums[start], start * unit, stop * unit, self._scratch()
            products.backward(source, gradient, target, filters, *arguments)

        _share(work, self.blocks // unit, self.tiling.nanoseconds)
        spectrum, grad_bias = sums.pop(0)
        for start in sorted(sums):  # in a fixed order, so that each run rounds alike
            to_tensor(spectrum).add_(to_tensor(sums[start][0]))
            grad_bias += sums[start][1]
        if grad_input is not None and not input.is_complex():
            grad_input = grad_input.real
        grad_weight = _parts(self._filter_gradient(spectrum)) if trained else None
        return [grad_input, grad_weight, _parts(grad_bias), None]

    def _inputs_first(self, filters: Complexes) -> Complexes:
        """From the layer's order of channel axes to `(in, out, ...)`, or back."""
        return filters if self.tiling.transposed else filters.swapaxes(0, 1)

    def _filter_spectrum(self, filters: Complexes) -> Complexes:
        """The spectrum of conj(filters)/points, as a matrix of their first two axes."""
        tiled = self._tiled_filters(self._conjugate_over_points(filters))
        spectrum, transform = self._spectrum(len(filters), tiled.pitch), self.tiling.transform

        def work(start: int, stop: int) -> None:
            analyse(tiled, start, stop, transform, self._tile(), spectrum, start)

        _share(work, len(filters), nanoseconds=spectrum.size)
        return spectrum

    def _filter_gradient(self, spectrum: Complexes) -> Complexes:
        result = _aligned(*self.tiling.channels, *(axis.taps for axis in self.tiling.axes))
        tiled, transform = self._tiled_filters(result), self.tiling.transform

        def work(start: int, stop: int) -> None:
            synthesise(tiled, start, stop, transform, self._tile(), spectrum, start, False)

        _share(work, len(result), nanoseconds=spectrum.size)
        return self._conjugate_over_points(self._inputs_first(result))

    def _conjugate_over_points(self, filters: Complexes) -> Complexes:
        result = np.conjugate(filters.copy())
        result.view(np.float32)[:] /= self.tiling.transform.points
        return result

    def _tiled_filters(self, filters: Complexes) -> Tiled:
        pitch = padded(filters.shape[1], LANES)
        return self._tiled(filters, self.tiling.filter)._replace(group=1, pitch=pitch)

    def _tiled(
        self,
        array: Array,
        tables: tuple[Table, Table],
        rule: int = COPY,
        winners: Tensor | None = None,
    ) -> Tiled:
        samples, channels = array.shape[:2]
        planes = array.reshape(samples * channels, -1).view(np.float32)
        layout = array.dtype == np.float32, channels, self.group, self._pitch(channels)
        return Tiled(
            planes, *layout, *tables, rule, _NOTHING if winners is None else winners.numpy()
        )

    def _pitch(self, channels: int) -> int:
        return padded(channels * self.group, LANES) // self.group

    def _scratch(self) -> products.Scratch:
        x, y = (self._spectrum(TILES_AT_ONCE, self._pitch(n)) for n in self.tiling.channels)
        chunk = TILES_AT_ONCE // self.group
        return products.Scratch(chunk, self.tiling.transform, self._tile(), x, y)

    def _tile(self) -> Complexes:
        return _aligned(self.tiling.transform.points, LANES)

    def _spectrum(self, rows: int, pitch: int) -> Complexes:
        # An odd number of registers keeps the frequencies from all meeting in one cache set.
        registers = (math.ceil(padded(rows, products.ROWS) * pitch / LANES) + 1) | 1
        return _aligned(self.tiling.transform.points, registers * LANES)


def _share(work: Callable[[int, int], None], size: int, nanoseconds: float) -> None:
    worthwhile = int(nanoseconds / _NANOSECONDS_FOR_A_THREAD)
    in_torch_threads(work, size, min(torch.get_num_threads(), worthwhile))


def _complex(parts: Tensor) -> Complexes:
    return to_array(parts).view(np.complex64)[..., 0]


def _parts(z: Complexes) -> Tensor:
    return to_tensor(z.view(np.float32).reshape(*z.shape, 2))


def _aligned(*shape: int) -> Complexes:
    """An empty array that starts on a cache line. NumPy's come in huge pages, unlike torch's."""
    size = math.prod(shape)
    memory = np.empty(size + 8, np.complex64)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size].reshape(shape)
