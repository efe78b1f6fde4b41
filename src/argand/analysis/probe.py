"""The batch and mode that a module is traced in, and the checks that one trace tells all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from argand.analysis.graph import Node, build
from argand.analysis.trace import SAMPLES, trace
from argand.errors import InputError


def unwrapped(module: nn.Module) -> nn.Module:
    """The module inside `torch.compile` or a parallel wrapper, which would wait for other ranks."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    inner = getattr(module, "_orig_mod", None)
    return module if inner is None else unwrapped(inner)


def probe_batch(module: nn.Module, inputs: Tensor | ArrayLike) -> Tensor:
    """Copies of the first row. An array takes the device and precision of the module."""
    if not isinstance(module, nn.Module):
        raise InputError(
            f"Expected a torch.nn.Module; got {type(module).__name__}. "
            f"For a fitted estimator, pass its module_."
        )
    if any(map(nn.parameter.is_lazy, (*module.parameters(), *module.buffers()))):
        raise InputError("The module has lazy layers with no weights yet. Run it on a batch first.")
    rows = inputs if isinstance(inputs, Tensor) else np.asarray(inputs)
    if rows.ndim < 2 or 0 in rows.shape:
        raise InputError(
            f"inputs is a batch (rows, ...) of at least one row; got {tuple(rows.shape)}."
        )
    row = rows[:1].detach() if isinstance(rows, Tensor) else like_module(rows[:1], module)
    return torch.cat([row] * SAMPLES)


def like_module(rows: NDArray[Any], module: nn.Module) -> Tensor:
    """An array as a tensor on the module's device, in its precision."""
    tensor, like = torch.from_numpy(rows.copy()), next(module.parameters(), torch.zeros(()))
    dtype = like.dtype.to_complex() if tensor.is_complex() else like.dtype.to_real()
    return tensor.to(like.device, dtype)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Eval mode at full precision. Afterwards the modes, tensors and random state are as before."""
    modes = [(part, part.training) for part in module.modules()]
    # A forward may rewrite its weights too, as one that holds them to a largest norm does.
    tensors = [
        (part, name, tensor, tensor.data, tensor.data.clone())
        for part, _ in modes
        for name, tensor in (
            *part.named_buffers(recurse=False),
            *part.named_parameters(recurse=False),
        )
    ]
    try:
        module.eval()
        device = next(module.parameters(), torch.zeros(())).device.type
        with torch.random.fork_rng(devices=[]), torch.autocast(device, enabled=False):
            yield
    finally:
        module.train(modes[0][1])
        for part, training in modes:
            part.training = training
        for part, name, tensor, data, saved in tensors:
            # Through `data`, so that a backward pass that is still to come accepts the tensor.
            if not torch.equal(data.to_dense(), saved.to_dense()):
                data.copy_(saved)
            tensor.data = data
            setattr(part, name, tensor)


def checked_graph(module: nn.Module, batch: Tensor, offsets: bool = True) -> list[Node]:
    """Trace `batch`, then with its last row changed, then with other rows before it.

    That catches what no single trace shows: noise, state, rows that affect each other, a factor
    that follows the batch's size, and code outside torch that passes the input on in what looks
    like a constant.
    """
    other = batch.clone()
    if batch.is_floating_point() or batch.is_complex():
        generator = torch.Generator().manual_seed(0)
        noise = torch.randn(batch.shape[1:], dtype=batch.dtype, generator=generator)
        # The row's level moves too, since a mean over the batch averages noise away.
        level = float(batch.abs().nan_to_num(0, 0).max())
        other[-1] = noise + 1 + 2 * level
    else:
        other[-1] = batch[-1] == 0
    first = trace(module, batch)
    nodes = build(first, offsets)  # before the checks, since its errors name the operation
    second, name = trace(module, other), type(module).__name__
    if [call.place for call in first.calls] != [call.place for call in second.calls]:
        raise InputError(f"{name} runs different operations from one call to the next.")
    for call, again in zip(first.calls, second.calls, strict=True):
        pairs = zip(call.constants, again.constants, strict=True)
        if not all(_alike(a, b, 0.0) for a, b in pairs):
            raise InputError(
                f"An argument of {call.place} changes from one call to the next: it is random, or "
                f"is made from the input outside torch. analyze needs a fixed function."
            )
    if not all(_alike(a, b, 0.0) for a, b in zip(first.constants, second.constants, strict=False)):
        raise InputError(f"An output of {name} is random, or made from the input outside torch.")
    third = trace(module, other[[-1] * SAMPLES + [0]])
    for outputs in zip(first.outputs, second.outputs, third.outputs, strict=False):
        a, b, c = (output.tensor for output in outputs)
        if (
            a.shape[:1] != (SAMPLES,)
            or not (
                _alike(a[:1], b[:1], 1e-3)
                and _alike(a[-1:], c[SAMPLES:], 1e-3)
                # Zeros hide any factor. Beside other rows, noise may be too large to round alike.
                and (batch.any() or _alike(b[-1:], c[:1], 1e-3))
            )
        ):
            raise InputError(
                f"{name} must give one output row for each input row, from that row alone, in a "
                f"batch of any size, and with nothing random in eval mode. The first axis of "
                f"inputs must be the batch."
            )
    return nodes


def _alike(a: Tensor, b: Tensor, tolerance: float) -> bool:
    if torch.equal(a, b):
        return True
    if a.shape != b.shape or not (a.is_floating_point() or a.is_complex()):
        return False
    size = float(a.detach().abs().nan_to_num(0, 0).max())
    tolerance = tolerance and max(tolerance, 8 * torch.finfo(a.dtype).eps)
    return torch.allclose(a, b, rtol=0, atol=tolerance * size, equal_nan=True)
