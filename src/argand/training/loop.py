"""The training loop."""

import dataclasses
import hashlib
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from argand.errors import InputError
from argand.progress import track
from argand.training.batches import Convert, Rows, batch_slices, mode, take, unit_range
from argand.training.checkpoint import Checkpoint, History, digest
from argand.training.optimizer import Optimizer
from argand.training.ranks import Ranks
from argand.training.recipe import Recipe

WATCHED = "validation_loss"


class DivergenceError(InputError):
    """The loss or the weights stopped being finite."""


@torch.enable_grad()
def train(
    model: nn.Module,
    inputs: Rows,
    targets: Tensor,
    loss: Callable[[Tensor, Tensor], Tensor],
    recipe: Recipe,
    *,
    penalty: Callable[[Tensor], Tensor] | None = None,
    on_epoch: Callable[[int], Mapping[str, float] | None] | None = None,
    convert: Convert = unit_range,
    device: str | torch.device = "cpu",
    checkpoint: str | Path | None = None,
    resume: bool = False,
    settings: Mapping[str, object] | None = None,
    description: str = "Training",
) -> History:
    """Train `model` in place on `device`, and give one record for each epoch.

    Args:
        inputs, targets: One row for each sample. `inputs` may be a SciPy CSR array.
        loss: `loss(outputs, targets)`, a mean over the batch.
        penalty: `penalty(batch)` is added to the loss.
        on_epoch: Called after each epoch with its number, from 1. The figures that it returns
            join "epoch" and "loss" in the record. With `recipe.patience` they must include
            "validation_loss", and the model ends with the weights that made it least.
        convert: Applied to each batch of inputs, on the device. It may draw random numbers.
        checkpoint: A file that receives the run's state as it goes.
        resume: Carry on from `checkpoint`, if it exists.
        settings: Whatever else shapes the run, such as a penalty's weight. A checkpoint is
            refused if these, the recipe, the model or the data differ.

    Under `torchrun` every rank passes the same data and takes a part of each batch. Rank 0
    alone calls `on_epoch` and writes the checkpoint. The caller's random state is left alone.
    """
    ranks = Ranks.join(available_device(device))
    batches = _checked_batches(inputs.shape[0], len(targets), recipe.batch_size, ranks.size)
    network = ranks.wrap(model.to(ranks.device))
    optimizer = Optimizer(model, recipe)
    best = {k: v.clone() for k, v in model.state_dict().items()} if recipe.patience else {}

    def state() -> dict[str, Tensor]:
        groups = {"model": model.state_dict(), "optimizer": optimizer.state, "best": best}
        return {f"{group}.{k}": v for group, tensors in groups.items() for k, v in tensors.items()}

    history: History = []
    store = None
    if checkpoint is not None:
        identity = _identity(model, loss, recipe) | {"data": digest(inputs, targets)}
        store = Checkpoint(Path(checkpoint), identity | dict(settings or {}))
        if resume and store.path.exists():
            history = store.load(state())

    def run_epoch(epoch: int) -> float:
        order = _seed_epoch(recipe.seed, epoch, ranks, len(targets))
        losses = []
        steps = track(batches, f"Epoch {epoch + 1}") if len(batches) > 50 else batches
        for step, batch in enumerate(steps, epoch * len(batches)):
            index = order[ranks.share(batch)]
            x = convert(take(inputs, index, ranks.device))
            objective = loss(network(x), take(targets, index, ranks.device))
            losses.append(objective.detach() * len(index))
            if penalty is not None:
                objective = objective + penalty(x)
            if ranks.size > 1:  # DDP takes a plain mean over ranks, whose parts may be unequal
                objective = objective * (len(index) * ranks.size / (batch.stop - batch.start))
            objective.backward()
            optimizer.step(recipe.rate(step, len(batches)))
        ranks.align_buffers(model)
        return ranks.total(torch.stack(losses).sum()) / len(targets)

    gpus = [ranks.device] if ranks.device.type == "cuda" else []
    with torch.random.fork_rng(gpus), mode(model, training=True):
        for epoch in track(range(len(history), recipe.epochs), description):
            if _out_of_patience(history, recipe):
                break
            record = {"epoch": epoch + 1, "loss": run_epoch(epoch)}
            _check_finite(record, optimizer, store)
            if on_epoch is not None:
                record |= ranks.first(_observe(model, on_epoch, epoch) if ranks.rank == 0 else {})
            history.append(record)
            if recipe.patience and _best_epoch(history) == len(history):
                for name, tensor in model.state_dict().items():
                    best[name].copy_(tensor)
            last = len(history) == recipe.epochs or _out_of_patience(history, recipe)
            if store is not None and ranks.rank == 0 and (last or store.due):
                store.save(state(), history)
    if best:
        model.load_state_dict(best)
    return history


def available_device(name: str | torch.device) -> torch.device:
    """The named CPU or CUDA device, or an error that says why it cannot be used."""
    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(name)):
        raise InputError(f"device must be cpu, cuda or cuda:N, not {str(name)!r}.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device is {name}, but PyTorch finds {found} CUDA devices. Use cpu.")
    return device


def _checked_batches(rows: int, targets: int, batch_size: int, ranks: int) -> list[slice]:
    if rows != targets or rows == 0:
        raise InputError(f"Training needs a target for each row: got {rows} rows and {targets}.")
    batches = batch_slices(rows, batch_size)
    if (smallest := min(batch.stop - batch.start for batch in batches)) < ranks:
        raise InputError(f"{ranks} ranks cannot share a batch of {smallest} rows.")
    return batches


def _identity(model: nn.Module, loss: object, recipe: Recipe) -> dict[str, object]:
    shapes = [(k, tuple(v.shape), v.dtype) for k, v in model.state_dict().items()]
    layout = re.sub(r" at 0x\w+", "", f"{model!r} {getattr(model, 'config', '')} {shapes}")
    return dataclasses.asdict(recipe) | {
        "model": f"{type(model).__name__} {hashlib.sha256(layout.encode()).hexdigest()[:16]}",
        "loss": getattr(loss, "__name__", type(loss).__name__),
    }


def _seed_epoch(seed: int, epoch: int, ranks: Ranks, rows: int) -> Tensor:
    """Seed this rank's dropout, and give the order of the rows, which all ranks share.

    The seed and the epoch are thus the whole random state, and a checkpoint holds both.
    """
    random = np.random.default_rng([seed, epoch])
    order = torch.from_numpy(random.permutation(rows))
    own = int(random.integers(2**31)) + ranks.rank
    torch.default_generator.manual_seed(own)
    if ranks.device.type == "cuda":
        torch.cuda.default_generators[ranks.device.index].manual_seed(own)
    return order


def _observe(
    model: nn.Module, on_epoch: Callable[[int], Mapping[str, float] | None], epoch: int
) -> dict[str, float]:
    with mode(model, training=False):
        return {name: float(value) for name, value in (on_epoch(epoch + 1) or {}).items()}


def _check_finite(record: dict[str, float], optimizer: Optimizer, store: Checkpoint | None) -> None:
    # An epoch's last step can ruin the weights after its last loss was taken.
    with torch.no_grad():
        weights = torch.stack([parameter.sum() for parameter in optimizer.parameters]).sum()
    if math.isfinite(record["loss"]) and weights.isfinite():
        return
    kept = f" The last good state is kept in {store.path}." if store and store.path.exists() else ""
    raise DivergenceError(
        f"Training diverged in epoch {record['epoch']}: the loss or the weights are not finite. "
        f"Try a learning rate below {optimizer.recipe.learning_rate:g}, "
        f"and check the data for NaN and for huge values.{kept}"
    )


def _best_epoch(history: History) -> int:
    if WATCHED not in history[-1]:
        raise InputError(f'With patience set, on_epoch must return "{WATCHED}".')
    watched = np.array([record[WATCHED] for record in history])
    return int(np.where(np.isnan(watched), np.inf, watched).argmin()) + 1


def _out_of_patience(history: History, recipe: Recipe) -> bool:
    if not (history and recipe.patience):
        return False
    return len(history) - _best_epoch(history) >= recipe.patience
