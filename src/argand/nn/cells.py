"""One direction of one recurrent layer, a step at a time. States are interleaved parts."""

from collections.abc import Mapping

import torch
from torch import Tensor

from argand.nn.linear import linear
from argand.nn.parts import from_interleaved, to_interleaved


def step_through(
    x: Tensor, state: list[Tensor], parts: Mapping[str, Tensor], reverse: bool
) -> tuple[Tensor, ...]:
    """The outputs for `(L, N, 2·features)`, then the last state: one tensor for a GRU, or two.

    `parts` has the stored parameters, under the names weight_ih, bias_hh and so on.
    """

    def mapped(name: str, x: Tensor) -> Tensor:
        z = linear(from_interleaved(x), parts[f"weight_{name}"], parts.get(f"bias_{name}"))
        return to_interleaved(z)

    order, outputs = slice(None, None, -1 if reverse else 1), []
    for new in mapped("ih", x).unbind()[order]:
        old = mapped("hh", state[0])
        state = _gru(new, old, state[0]) if len(state) == 1 else _lstm(new + old, state[1])
        if "weight_hr" in parts:
            state[0] = mapped("hr", state[0])
        outputs.append(state[0])
    return torch.stack(outputs[order]), *state


def _gru(new: Tensor, old: Tensor, hidden: Tensor) -> list[Tensor]:
    sizes = [2 * hidden.shape[-1], hidden.shape[-1]]
    (new_gates, new), (old_gates, old) = new.split(sizes, -1), old.split(sizes, -1)
    reset, update = (new_gates + old_gates).sigmoid().chunk(2, -1)
    candidate = (new + reset * old).tanh()
    return [candidate + update * (hidden - candidate)]


def _lstm(gates: Tensor, cell: Tensor) -> list[Tensor]:
    admit, forget, candidate, emit = gates.chunk(4, -1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return [emit.sigmoid() * cell.tanh(), cell]
