"""Whitening in two passes each way: one takes sums, the other applies a 2×2 map to each channel.

Data is `(rows, channels·length)`, in sets of rows that share moments. A unit of work is a block
of one set's channels. Arithmetic is in double precision, and a 2×2 matrix is a flat 4-tuple.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from argand.jit import kernel
from argand.nn import covariance
from argand.nn.kernels.arrays import Array, run, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback
from argand.nn.parts import is_channels_last

Matrix = tuple[float, float, float, float]
Block = tuple[int, int, int, int, int]  # first row, end row, first channel, channels, length


class Plan(NamedTuple):
    rows: int  # of each set
    channels: int
    length: int  # of a channel's run of values within a row
    size: int  # channels in a group
    width: int  # channels in a block
    eps: float
    measure: bool  # whether the moments come from the data


_inverse_root = kernel(covariance.inverse_root)


def whiten(
    z: Tensor,
    weight: Tensor,
    bias_parts: Tensor,
    eps: float,
    groups: int | None,
    moments: tuple[Tensor, Tensor] | None,
) -> tuple[tuple[Tensor, ...], Pullback]:
    """As `argand.nn.whitening.whiten`."""
    last, channels = is_channels_last(z), z.shape[1]
    x = to_array(z, last)
    sets, size = (1, 1) if groups is None else (len(x), channels // groups)
    length = 1 if last else x[0].size // channels
    shape, layout = x.shape, (-1, channels * length)
    # A block of one group stays in cache for the second pass. Channels-last rows are read whole:
    # two threads that share each row are slower than one.
    width = size if length > 1 else channels
    units, rows = sets * channels // width, x.size // (sets * channels * length)
    plan = Plan(rows, channels, length, size, width, float(eps), moments is None)
    affine = _side_by_side(bias_parts, weight).T.copy()
    stats = np.empty((sets * channels // size, 6)) if moments is None else _side_by_side(*moments)
    out = np.empty_like(x)
    run(_forward, units, x.reshape(layout), out.reshape(layout), affine, stats, plan)

    def pullback(grad: Tensor, z: Tensor, *_: Tensor) -> tuple[Tensor, ...]:
        x, grads = to_array(z, last).reshape(layout), to_array(grad, last).reshape(layout)
        result = np.empty(shape, x.dtype)
        total = run(_backward, units, x, grads, result.reshape(layout), affine, stats, plan).T
        arrays = total[:, 2:].reshape(-1, 2, 2), total[:, :2]
        return to_tensor(result, last), *map(torch.from_numpy, arrays)

    measured = stats[:, :2], stats[:, 2:].reshape(-1, 2, 2)
    return (to_tensor(out, last), *map(torch.from_numpy, measured)), pullback


def _side_by_side(vectors: Tensor, matrices: Tensor) -> Array:
    columns = vectors.numpy(force=True), matrices.numpy(force=True).reshape(-1, 4)
    return np.ascontiguousarray(np.concatenate(columns, axis=1), np.float64)


@kernel
def _forward(
    start: int, stop: int, x: Array, out: Array, affine: Array, stats: Array, plan: Plan
) -> None:
    size, count = np.uint64(plan.size), plan.rows * plan.size * plan.length
    scratch = np.zeros((18, plan.width))
    centres, sums, maps = scratch[:2], scratch[2:8], scratch[8:]
    for unit in range(start, stop):
        block, group = _locate(unit, plan)
        top, _, first, used, length = block
        if plan.measure:
            # Sums about a value of the group, so that a large mean costs no digits.
            for base in range(np.uint64(0), used, size):
                value = x[top, (first + base) * length]
                for c in range(base, base + size):
                    centres[0, c], centres[1, c] = value.real, value.imag
            _take_sums(x, x, block, centres, 1.0, sums)
        for base in range(np.uint64(0), used, size):
            if plan.measure:
                re = im = rr = ri = ii = 0.0
                for c in range(base, base + size):
                    re, im = re + sums[0, c], im + sums[1, c]
                    rr, ri, ii = rr + sums[2, c], ri + sums[3, c], ii + sums[5, c]
                re, im = re / count, im / count
                stats[group, 0], stats[group, 1] = centres[0, base] + re, centres[1, base] + im
                stats[group, 2], stats[group, 5] = rr / count - re * re, ii / count - im * im
                stats[group, 3] = stats[group, 4] = ri / count - re * im
            root, re, im = _root(stats, group, plan.eps), stats[group, 0], stats[group, 1]
            for c in range(base, base + size):
                m = _product(_matrix(affine, first + c), root)
                maps[0, c] = affine[0, first + c] - m[0] * re - m[1] * im
                maps[1, c] = affine[1, first + c] - m[2] * re - m[3] * im
                maps[2, c], maps[3, c], maps[4, c], maps[5, c] = m
            group += 1
        _apply_maps(x, x, block, maps, out)


@kernel
def _backward(
    start: int,
    stop: int,
    x: Array,
    grads: Array,
    result: Array,
    affine: Array,
    stats: Array,
    plan: Plan,
) -> Array:
    """Fill `result` with the gradient of `x`, and give that of `affine`."""
    size = np.uint64(plan.size)
    share = 1 / (plan.rows * plan.size * plan.length) if plan.measure else 0.0
    scratch, total = np.zeros((18, plan.width)), np.zeros(affine.shape)
    centres, sums, maps = scratch[:2], scratch[2:8], scratch[8:]
    for unit in range(start, stop):
        block, group = _locate(unit, plan)
        first, used = block[2], block[3]
        for offset, base in enumerate(range(np.uint64(0), used, size)):
            re, im = stats[group + offset, 0], stats[group + offset, 1]
            for c in range(base, base + size):
                centres[0, c], centres[1, c] = re, im
        _take_sums(x, grads, block, centres, 0.0, sums)
        for base in range(np.uint64(0), used, size):
            root = _root(stats, group, plan.eps)
            re = im = rr = ri = ii = 0.0
            for c in range(base, base + size):
                w, outer = _matrix(affine, first + c), _matrix(sums, c)
                adjoint = w[0], w[2], w[1], w[3]
                m, d = _product(root, adjoint), _product(adjoint, outer)
                re += m[0] * sums[0, c] + m[1] * sums[1, c]
                im += m[2] * sums[0, c] + m[3] * sums[1, c]
                rr, ri, ii = rr + d[0], ri + (d[1] + d[2]) / 2, ii + d[3]
                maps[2, c], maps[3, c], maps[4, c], maps[5, c] = m
                sums[2, c], sums[3, c], sums[4, c], sums[5, c] = _product(outer, root)
            v = _covariance_gradient(root, (rr, ri, ri, ii), 2 * share)
            re = -share * re - v[0] * stats[group, 0] - v[1] * stats[group, 1]
            im = -share * im - v[2] * stats[group, 0] - v[3] * stats[group, 1]
            for c in range(base, base + size):
                maps[0, c], maps[1, c] = re, im
                maps[6, c], maps[7, c], maps[8, c], maps[9, c] = v
            group += 1
        for k in range(6):
            for c in range(used):
                total[k, first + c] += sums[k, c]
        _apply_maps(grads, x, block, maps, result)
    return total


@kernel
def _take_sums(
    x: Array, y: Array, block: Block, centres: Array, centre_y: float, sums: Array
) -> None:
    """Each channel's Σv and Σv·uᵀ, where u = x − centre and v = y − centre_y·centre."""
    top, bottom, first, used, length = block
    for k in range(6):
        for c in range(used):
            sums[k, c] = 0
    for row in range(top, bottom):
        if length == 1:
            for c in range(used):
                i = first + c
                t = _terms(x[row, i], y[row, i], centres[0, c], centres[1, c], centre_y)
                for k in range(6):
                    sums[k, c] += t[k]
            continue
        for c in range(used):
            s0 = s1 = s2 = s3 = s4 = s5 = 0.0
            for i in range((first + c) * length, (first + c) * length + length):
                t = _terms(x[row, i], y[row, i], centres[0, c], centres[1, c], centre_y)
                s0, s1, s2 = s0 + t[0], s1 + t[1], s2 + t[2]
                s3, s4, s5 = s3 + t[3], s4 + t[4], s5 + t[5]
            t = s0, s1, s2, s3, s4, s5
            for k in range(6):
                sums[k, c] += t[k]


@kernel
def _terms(x: complex, y: complex, re: float, im: float, centre_y: float) -> tuple[float, ...]:
    u0, u1, v0, v1 = x.real - re, x.imag - im, y.real - centre_y * re, y.imag - centre_y * im
    return v0, v1, v0 * u0, v0 * u1, v1 * u0, v1 * u1


@kernel
def _apply_maps(x: Array, y: Array, block: Block, maps: Array, out: Array) -> None:
    """out = t + A·x + B·y, where a channel's column of `maps` lists t, A and B."""
    top, bottom, first, used, length = block
    for row in range(top, bottom):
        if length == 1:
            for c in range(used):
                i = first + c
                out[row, i] = _mapped(x[row, i], y[row, i], maps, c)
            continue
        for c in range(used):
            for i in range((first + c) * length, (first + c) * length + length):
                out[row, i] = _mapped(x[row, i], y[row, i], maps, c)


@kernel
def _mapped(x: complex, y: complex, m: Array, c: int) -> complex:
    re = m[0, c] + m[2, c] * x.real + m[3, c] * x.imag + m[6, c] * y.real + m[7, c] * y.imag
    im = m[1, c] + m[4, c] * x.real + m[5, c] * x.imag + m[8, c] * y.real + m[9, c] * y.imag
    return complex(re, im)


@kernel
def _covariance_gradient(root: Matrix, gradient: Matrix, factor: float) -> Matrix:
    """`factor` times the gradient of V, from the symmetric gradient of R = V^(−½).

    It solves the Sylvester equation R⁻¹X + XR⁻¹ = −Q, where Q = R·gradient·R.
    """
    q = _product(root, _product(gradient, root))
    p = _product(root, _product(q, root))
    d, s = root[0] * root[3] - root[1] * root[2], -factor / (2 * (root[0] + root[3]))
    return (
        s * (d * q[0] + p[0]),
        s * (d * q[1] + p[1]),
        s * (d * q[2] + p[2]),
        s * (d * q[3] + p[3]),
    )


@kernel
def _locate(unit: int, plan: Plan) -> tuple[Any, int]:
    """A unit's block, in unsigned integers so that indexing vectorises, and its first group."""
    index, block = divmod(unit, plan.channels // plan.width)
    first, top, unsigned = block * plan.width, index * plan.rows, np.uint64
    bounds = unsigned(top), unsigned(top + plan.rows), unsigned(first), unsigned(plan.width)
    return (*bounds, unsigned(plan.length)), (index * plan.channels + first) // plan.size


@kernel
def _root(stats: Array, group: int, eps: float) -> Matrix:
    rr, ri, ii = _inverse_root(stats[group, 2], stats[group, 3], stats[group, 5], eps)
    return rr, ri, ri, ii


@kernel
def _matrix(table: Array, column: int) -> Matrix:
    return table[2, column], table[3, column], table[4, column], table[5, column]


@kernel
def _product(a: Matrix, b: Matrix) -> Matrix:
    return (
        a[0] * b[0] + a[1] * b[2],
        a[0] * b[1] + a[1] * b[3],
        a[2] * b[0] + a[3] * b[2],
        a[2] * b[1] + a[3] * b[3],
    )
