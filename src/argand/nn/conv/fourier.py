"""Convolution through the spectra of small tiles, on the CPU in single precision."""

import math

import numpy as np
import torch
from torch import Tensor

from argand.nn.conv import products
from argand.nn.conv.fft import Complexes, Transform
from argand.nn.conv.simd import LANES
from argand.nn.conv.tiles import BY_MODULUS, BY_PART, COPY, Tiled, analyse, synthesise
from argand.nn.conv.tiling import Table, Tiling, padded
from argand.nn.kernels.dispatch import Pullback
from argand.nn.kernels.threads import in_torch_threads

_RULES = {None: COPY, "modulus": BY_MODULUS, "split": BY_PART}
_NOTHING = np.empty(0, np.complex64)
_NANOSECONDS_FOR_A_THREAD = 1e5
_TILES_AT_ONCE = 16


class FourierConvolution:
    """One call of a convolution without groups, with CReLU and a max-pool if `pooling` names one.

    Weights, biases and their gradients hold parts on their last axis.
    """

    def __init__(self, tiling: Tiling, pooling: str | None) -> None:
        self.tiling, self.rule = tiling, _RULES[pooling]
        # Several samples together fill the lanes that an odd number of channels would leave idle.
        group = LANES // math.gcd(LANES, *tiling.channels)
        self.group = group if tiling.samples >= 4 * group else 1
        self.positions = len(tiling.input[1])
        self.blocks = math.ceil(tiling.samples / self.group) * self.positions
        self.chunk = _TILES_AT_ONCE // self.group
        worthwhile = int(tiling.nanoseconds / _NANOSECONDS_FOR_A_THREAD)
        self.threads = min(torch.get_num_threads(), worthwhile)
        self.finite = True  # whether the output is

    def winners(self) -> Tensor:
        """Room for what `forward` must tell `backward` about the pooling."""
        lanes = self.blocks * self.group * self._pitch(self.tiling.channels[1])
        return torch.from_numpy(_aligned(lanes * len(self.tiling.output[0])))

    def forward(
        self, input: Tensor, weight: Tensor, bias: Tensor, winners: Tensor | None = None
    ) -> tuple[tuple[Tensor], Pullback]:
        output = torch.from_numpy(_aligned(len(input), len(bias), *self.tiling.output_size))
        source = self._tiled(input, self.tiling.input)
        target = self._tiled(output, self.tiling.output, self.rule, winners)
        filters = self._filter_spectrum(weight, swap=not self.tiling.transposed)
        offsets = torch.view_as_complex(bias.detach().contiguous()).numpy()

        def work(start: int, stop: int) -> None:
            blocks = start, stop, self.chunk
            if not products.forward(source, target, filters, offsets, *blocks, *self._scratch()):
                self.finite = False

        in_torch_threads(work, self.blocks, self.threads)
        return (output,), self.backward

    def backward(
        self, grad: Tensor, input: Tensor, weight: Tensor, _: Tensor, winners: Tensor | None = None
    ) -> list[Tensor | None]:
        inputs, outputs = self.tiling.channels
        source = self._tiled(input, self.tiling.input)
        gradient = self._tiled(grad, self.tiling.output, self.rule, winners)
        grad_input, target, filters = None, source, _NOTHING[None]
        if input.requires_grad:
            grad_input = torch.from_numpy(_aligned(*input.shape)).zero_()
            target = self._tiled(grad_input, self.tiling.input)
            filters = self._filter_spectrum(weight, swap=self.tiling.transposed)
        # Tiles overlap in the input's gradient, so there one thread must take a whole sample.
        unit = self.positions if input.requires_grad else 1
        trained = weight.requires_grad
        sums: dict[int, tuple[Complexes, Complexes]] = {}

        def work(start: int, stop: int) -> None:
            spectrum = self._spectrum(inputs, padded(outputs, LANES)) if trained else _NOTHING[None]
            spectrum.fill(0)
            sums[start] = spectrum, np.zeros(outputs, np.complex64)
            arguments = *sums[start], start * unit, stop * unit, self.chunk, *self._scratch()
            products.backward(source, gradient, target, filters, *arguments)

        in_torch_threads(work, self.blocks // unit, self.threads)
        spectrum, grad_bias = map(torch.from_numpy, sums.pop(0))
        for start in sorted(sums):  # in a fixed order, so that each run rounds alike
            spectrum += torch.from_numpy(sums[start][0])
            grad_bias += torch.from_numpy(sums[start][1])
        if grad_input is not None and not input.is_complex():
            grad_input = grad_input.real
        grad_weight = self._filter_gradient(spectrum.numpy(), weight) if trained else None
        return [grad_input, grad_weight, torch.view_as_real(grad_bias), None]

    def _filter_spectrum(self, weight: Tensor, swap: bool) -> Complexes:
        """The spectrum of conj(weight)/points, as a matrix of its first two axes."""
        filters = self._filters(self._conjugate_over_points(weight, swap))
        rows = weight.shape[int(swap)]
        spectrum = self._spectrum(rows, filters.pitch)

        def work(start: int, stop: int) -> None:
            analyse(filters, start, stop, self.tiling.transform, self._tile(), spectrum, start)

        in_torch_threads(work, rows, self.threads)
        return spectrum

    def _filter_gradient(self, spectrum: Complexes, weight: Tensor) -> Tensor:
        result = torch.from_numpy(_aligned(*self.tiling.channels, *weight.shape[2:-1]))
        filters, transform = self._filters(result), self.tiling.transform

        def work(start: int, stop: int) -> None:
            synthesise(filters, start, stop, transform, self._tile(), spectrum, start, False)

        in_torch_threads(work, len(result), self.threads)
        swap = not self.tiling.transposed
        return torch.view_as_real(self._conjugate_over_points(torch.view_as_real(result), swap))

    def _conjugate_over_points(self, parts: Tensor, swap: bool) -> Tensor:
        weight = torch.view_as_complex(parts.detach().transpose(0, int(swap)).contiguous())
        return weight.conj() * (1 / self.tiling.transform.points)

    def _filters(self, weight: Tensor) -> Tiled:
        pitch = padded(weight.shape[1], LANES)
        return self._tiled(weight, self.tiling.filter)._replace(group=1, pitch=pitch)

    def _tiled(
        self,
        tensor: Tensor,
        tables: tuple[Table, Table],
        rule: int = COPY,
        winners: Tensor | None = None,
    ) -> Tiled:
        samples, channels = tensor.shape[:2]
        planes = tensor.contiguous().numpy(force=True).reshape(samples * channels, -1)
        layout = not tensor.is_complex(), channels, self.group, self._pitch(channels)
        places = _NOTHING if winners is None else winners.numpy()
        return Tiled(planes.view(np.float32), *layout, *tables, rule, places)

    def _pitch(self, channels: int) -> int:
        return padded(channels * self.group, LANES) // self.group

    def _scratch(self) -> tuple[Transform, Complexes, Complexes, Complexes]:
        """The transform, and one thread's room for a tile and for the spectra of a chunk."""
        rows = self.chunk * self.group
        before, after = (self._spectrum(rows, self._pitch(count)) for count in self.tiling.channels)
        return self.tiling.transform, self._tile(), before, after

    def _tile(self) -> Complexes:
        return _aligned(self.tiling.transform.points, LANES)

    def _spectrum(self, rows: int, pitch: int) -> Complexes:
        # An odd number of registers keeps the frequencies from all meeting in one cache set.
        registers = (math.ceil(padded(rows, products.ROWS) * pitch / LANES) + 1) | 1
        return _aligned(self.tiling.transform.points, registers * LANES)


def _aligned(*shape: int) -> Complexes:
    """An empty array that starts on a cache line. NumPy's come in huge pages, unlike torch's."""
    size = math.prod(shape)
    memory = np.empty(size + 8, np.complex64)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size].reshape(shape)
