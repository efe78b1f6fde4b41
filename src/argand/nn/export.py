"""Export to ONNX, which has no complex arithmetic."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from argand.atomic import atomic_file
from argand.errors import require
from argand.nn.parts import from_parts, to_parts


def export_onnx(
    model: torch.nn.Module,
    inputs: Tensor | tuple[Tensor, ...],
    path: str | Path,
    *,
    batch_axis: int | None = 0,
) -> None:
    """Write `model`, in evaluation mode, as one ONNX file. `inputs` is an example batch.

    Each complex input and output becomes a real one with a last axis of two. The inputs are named
    input, input_1 and so on. They may have any size along `batch_axis`, unless that is None.
    """
    require("onnxscript", extra="onnx", purpose="Export to ONNX")
    inputs = inputs if isinstance(inputs, tuple) else (inputs,)
    free = {} if batch_axis is None else {batch_axis: torch.export.Dim.DYNAMIC}
    modes = {module: module.training for module in model.modules()}
    try:
        program = torch.onnx.export(
            _OnParts(model, [tensor.is_complex() for tensor in inputs]).eval(),
            tuple(to_parts(z).detach().contiguous() if z.is_complex() else z for z in inputs),
            input_names=[f"input_{i}" if i else "input" for i in range(len(inputs))],
            dynamic_shapes=((free,) * len(inputs),),
            verbose=False,
        )
    finally:
        for module, training in modes.items():
            module.training = training
    assert program is not None
    with atomic_file(Path(path)) as scratch:
        scratch.write_bytes(program.model_proto.SerializeToString())


class _OnParts(torch.nn.Module):
    """The exporter splits complex tensors itself, but cannot read a free size from one."""

    def __init__(self, model: torch.nn.Module, is_complex: list[bool]) -> None:
        super().__init__()
        self.model, self.is_complex = model, is_complex

    def forward(self, *inputs: Tensor) -> Any:
        pairs = zip(inputs, self.is_complex, strict=True)
        return self.model(*(from_parts(x) if is_complex else x for x, is_complex in pairs))
