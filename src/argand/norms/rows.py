"""The (2,1) norm: the sum of the lengths of a matrix's rows."""

import itertools
import math
from collections import Counter

import numpy as np
import torch
from torch import Tensor

from argand.norms.axis import Axis
from argand.norms.linear import LinearMap


def norm_2_1(operator: LinearMap) -> Tensor:
    """b = ‖Aᵀ‖₂,₁, exact and differentiable, with no matrix built.

    Rows at a border are shorter where taps meet zeros, and other padding adds up the taps that
    meet the same input. Only a few such patterns occur along each axis.
    """
    kernel = operator.kernel.transpose(1, 2) if operator.transposed else operator.kernel
    kernel = kernel.flatten(0, 1)
    if all(axis.pads_zeros for axis in operator.axes):  # no taps add up, so only sizes matter
        kernel = _length(kernel, (1,))[:, None]
    total = kernel.real.new_zeros(())
    for patterns in itertools.product(*(_patterns(a, operator.transposed) for a in operator.axes)):
        rows = kernel
        for dim, (columns, _) in enumerate(patterns, 2):
            index = torch.tensor(columns, device=kernel.device)
            merged = rows.new_zeros(*rows.shape[:dim], len(columns) + 1, *rows.shape[dim + 1 :])
            rows = merged.index_add(dim, index, rows).narrow(dim, 1, len(columns))
        count = math.prod(count for _, count in patterns)
        total = total + count * _length(rows, tuple(range(1, rows.dim()))).sum()
    return operator.copies * total


def _length(x: Tensor, dims: tuple[int, ...]) -> Tensor:
    # The complex norm takes a slow modulus of each entry.
    if x.is_complex():
        x, dims = torch.view_as_real(x.resolve_conj()), (*dims, -1)
    length: Tensor = torch.linalg.vector_norm(x, dim=dims)
    return length


def _patterns(axis: Axis, transposed: bool) -> list[tuple[tuple[int, ...], int]]:
    """Each kind of row with its count. A kind numbers each tap's column from 1; 0 is no column."""
    sources, taps = axis.sources(), np.arange(1, axis.taps + 1)
    if transposed:
        table = np.zeros((axis.size + 1, axis.taps), dtype=np.intp)
        table[sources, taps - 1] = taps
        table = table[:-1]
    elif axis.pads_zeros:
        table = (sources >= 0) * taps
    else:
        table = sources - sources.min(axis=1, keepdims=True) + 1
    patterns: Counter[tuple[int, ...]] = Counter()
    for row, count in Counter(map(bytes, np.ascontiguousarray(table))).items():
        numbers = {0: 0}
        columns = np.frombuffer(row, table.dtype).tolist()
        patterns[tuple(numbers.setdefault(column, len(numbers)) for column in columns)] += count
    return list(patterns.items())
