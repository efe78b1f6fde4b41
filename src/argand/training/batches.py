"""From rows in memory to batches on a device."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Rows: TypeAlias = "Tensor | csr_array"
Convert: TypeAlias = Callable[[Tensor], Tensor]


def unit_range(batch: Tensor) -> Tensor:
    """8-bit pixels become floats in [0, 1]; anything else stays as it is."""
    return batch / 255 if batch.dtype == torch.uint8 else batch


def batch_slices(rows: int, batch_size: int) -> list[slice]:
    """Cut `range(rows)` into batches. A remainder of half a batch or less joins the last one.

    A step on a handful of rows is mostly noise, and batch norm fails on a single row.
    """
    starts = range(0, max(rows - batch_size // 2, 1), batch_size)
    return [slice(*ends) for ends in itertools.pairwise([*starts, rows])]


def take(rows: Rows, index: Tensor | slice, device: torch.device) -> Tensor:
    """The indexed rows as a dense tensor on `device`."""
    if not isinstance(rows, Tensor):
        batch = torch.from_numpy(
            rows[index if isinstance(index, slice) else index.numpy()].toarray()
        )
    elif isinstance(index, slice):
        batch = rows[index]
    else:
        batch = rows.index_select(0, index.to(rows.device))
    return batch.to(device)


def batches_of(
    rows: Rows, size: int, convert: Convert = unit_range, device: str | torch.device = "cpu"
) -> Iterator[Tensor]:
    """The rows in order, as the batches that a model takes."""
    for part in batch_slices(rows.shape[0], size):
        yield convert(take(rows, part, torch.device(device)))


@contextmanager
def mode(model: nn.Module, *, training: bool) -> Iterator[None]:
    """Put the model in training or evaluation mode, and each submodule back afterwards."""
    before = [(module, module.training) for module in model.modules()]
    model.train(training)
    try:
        yield
    finally:
        for module, was_training in before:
            module.training = was_training


@torch.no_grad()
def outputs(
    model: nn.Module, inputs: Rows, *, batch_size: int = 256, convert: Convert = unit_range
) -> Tensor:
    """The model's outputs in evaluation mode, worked out batch by batch and put on the CPU."""
    device = next((t.device for t in itertools.chain(model.parameters(), model.buffers())), "cpu")
    batches = batches_of(inputs, batch_size, convert, device)
    with mode(model, training=False):
        return torch.cat([model(batch).cpu() for batch in batches])
