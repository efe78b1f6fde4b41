"""Recurrent layers with complex weights, inputs and states.

Sigmoid and tanh act on each part, and each part of a gate scales the same part of the state.
A gate therefore never amplifies. It also makes each layer a real one on interleaved parts,
with structured weights, so torch's fused kernels can run it.
"""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence
from torch.types import Device

from argand.errors import InputError
from argand.nn.cells import step_through
from argand.nn.dropout import dropout
from argand.nn.parameters import ComplexModule
from argand.nn.parts import from_interleaved, real_matrix, to_interleaved

# A layer takes up to this many steps itself, given this many recurrent weights for each step.
_WEIGHTS_PER_STEP = 1 << 13
_MOST_STEPS = 16


class _Recurrent(ComplexModule):
    _gates: ClassVar[int]

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if min(input_size, hidden_size, num_layers) < 1 or not 0 <= dropout <= 1:
            raise InputError(
                "input_size, hidden_size and num_layers must be positive, and dropout in [0, 1]"
            )
        if proj_size and not (isinstance(self, LSTM) and 0 < proj_size < hidden_size):
            raise InputError("proj_size is for an LSTM, and must be below hidden_size")
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout = bias, batch_first, dropout
        self.bidirectional, self.proj_size = bidirectional, proj_size
        directions = ["", "_reverse"] if bidirectional else [""]
        rows, emitted = self._gates * hidden_size, proj_size or hidden_size
        for layer in range(num_layers):
            inputs = emitted * len(directions) if layer else input_size
            # In the order that torch's kernels take them.
            shapes: dict[str, tuple[int, ...]] = {
                "weight_ih": (rows, inputs),
                "weight_hh": (rows, emitted),
            }
            shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)} if bias else {}
            shapes |= {"weight_hr": (proj_size, hidden_size)} if proj_size else {}
            for suffix in directions:
                for name, shape in shapes.items():
                    self.register_complex(f"{name}_l{layer}{suffix}", shape, device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(2 * self.hidden_size)  # E|w|² as in torch's real layer
        for parameter in self.parameters():
            torch.nn.init.uniform_(parameter, -bound, bound)

    def flatten_parameters(self) -> None:
        """Nothing to do: the real weights are laid out afresh on each call."""

    def _run(
        self, input: Tensor | PackedSequence, states: tuple[Tensor, ...] | None
    ) -> tuple[Tensor | PackedSequence, list[Tensor]]:
        z = input.data if isinstance(input, PackedSequence) else input
        if z.dim() not in (2, 3) or z.shape[-1] != self.input_size:
            raise InputError(
                f"{type(self).__name__} expected 2 or 3 axes, the last of size {self.input_size}, "
                f"got shape {tuple(z.shape)}"
            )
        x = to_interleaved(z)
        if isinstance(input, PackedSequence):
            start = self._start(states, x, (int(input.batch_sizes[0]),))
            x, end = self._stack(x, _reordered(start, input.sorted_indices), input.batch_sizes)
            output: Tensor | PackedSequence = input._replace(data=from_interleaved(x))
            end = _reordered(end, input.unsorted_indices)
        elif z.dim() == 2:
            x, end = self._stack(x[:, None], [s[:, None] for s in self._start(states, x, ())])
            output, end = from_interleaved(x[:, 0]), [state[:, 0] for state in end]
        else:
            x = x.transpose(0, 1) if self.batch_first else x
            x, end = self._stack(x, self._start(states, x, x.shape[1:2]))
            output = from_interleaved(x)
            output = output.transpose(0, 1) if self.batch_first else output
        return output, [from_interleaved(state) for state in end]

    def _start(
        self, states: tuple[Tensor, ...] | None, x: Tensor, batch: tuple[int, ...]
    ) -> list[Tensor]:
        """The first states as interleaved parts: the ones given, or zeros."""
        sizes = [self.proj_size or self.hidden_size] + [self.hidden_size] * isinstance(self, LSTM)
        leading = self.num_layers * (2 if self.bidirectional else 1), *batch
        if states is None:
            return [x.new_zeros(*leading, 2 * size) for size in sizes]
        expected, given = [(*leading, size) for size in sizes], [tuple(s.shape) for s in states]
        if given != expected:
            raise InputError(f"Expected hidden states of shapes {expected}, got {given}")
        return [to_interleaved(state) for state in states]

    def _stack(
        self, x: Tensor, states: list[Tensor], batch_sizes: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """Run the layers one at a time, so that dropout between them can use one mask."""
        directions, ends = 2 if self.bidirectional else 1, []
        for layer in range(self.num_layers):
            if layer and self.training:
                x = to_interleaved(dropout(from_interleaved(x), self.dropout))
            start = [state[layer * directions : (layer + 1) * directions] for state in states]
            own = [self._parts(f"_l{layer}{suffix}") for suffix in ("", "_reverse")[:directions]]
            if batch_sizes is None and self._prefers_steps(x):
                x, *end = _stepped(x, start, own)
            else:
                x, *end = self._fused(x, start, own, batch_sizes)
            ends.append(end)
        return x, [torch.cat(state) for state in zip(*ends, strict=True)]

    def _parts(self, suffix: str) -> dict[str, Tensor]:
        names = [name for name in self._complex_names if name.endswith(suffix)]
        return {name.removesuffix(suffix): getattr(self, f"{name}_parts") for name in names}

    def _prefers_steps(self, x: Tensor) -> bool:
        if torch.compiler.is_compiling():
            # ONNX has whole recurrent layers, but no projection. A compiler unrolls them anyway.
            return self.proj_size > 0 or torch.compiler.is_dynamo_compiling()
        # Laying out large real weights costs more than a few steps with the complex ones.
        return (
            x.is_cpu
            and 0 < len(x) * _WEIGHTS_PER_STEP < self.hidden_size**2
            and len(x) <= _MOST_STEPS
        )

    def _fused(
        self,
        x: Tensor,
        start: list[Tensor],
        own: list[dict[str, Tensor]],
        batch_sizes: Tensor | None,
    ) -> Any:
        stored = [parts for direction in own for parts in direction.values()]
        weights = [real_matrix(parts) if parts.dim() == 3 else parts.flatten() for parts in stored]
        kernel: Any = torch.lstm if isinstance(self, LSTM) else torch.gru
        hidden = start if isinstance(self, LSTM) else start[0]
        settings = hidden, weights, self.bias, 1, 0.0, self.training, self.bidirectional
        return (
            kernel(x, *settings, False)
            if batch_sizes is None
            else kernel(x, batch_sizes, *settings)
        )


class GRU(_Recurrent):
    """A complex `torch.nn.GRU`, with its arguments, shapes and parameter names."""

    _gates = 3

    def forward(self, input: Tensor | PackedSequence, hx: Tensor | None = None) -> Any:
        output, (hidden,) = self._run(input, None if hx is None else (hx,))
        return output, hidden


class LSTM(_Recurrent):
    """A complex `torch.nn.LSTM`, with its arguments, shapes and parameter names."""

    _gates = 4

    def forward(
        self, input: Tensor | PackedSequence, hx: tuple[Tensor, Tensor] | None = None
    ) -> Any:
        output, (hidden, cell) = self._run(input, hx)
        return output, (hidden, cell)


def _stepped(x: Tensor, start: list[Tensor], own: list[dict[str, Tensor]]) -> list[Tensor]:
    runs = [
        step_through(x, [state[way] for state in start], parts, reverse=way == 1)
        for way, parts in enumerate(own)
    ]
    outputs, *ends = zip(*runs, strict=True)
    return [torch.cat(outputs, -1), *(torch.stack(end) for end in ends)]


def _reordered(states: list[Tensor], order: Tensor | None) -> list[Tensor]:
    return states if order is None else [state.index_select(1, order) for state in states]
