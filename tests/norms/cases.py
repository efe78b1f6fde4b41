"""Random layers, and their dense float64 matrices by the layers' own forward pass."""

import copy
import math

import numpy as np
import torch
from hypothesis import strategies as st

import argand

MODES = ["zeros", "reflect", "replicate", "circular"]


def dense_matrix(layer, shape):
    layer = copy.deepcopy(layer).double()
    weight = layer.weight
    basis = torch.eye(math.prod(shape), dtype=weight.dtype).reshape(-1, *shape)
    with torch.no_grad():
        return (layer(basis) - layer(0 * basis[:1])).flatten(1).T.numpy()


def dense_norm(layer, shape):
    return np.linalg.norm(dense_matrix(layer, shape), 2)


@st.composite
def convolutions(draw, longest=(40, 9, 4)):
    """A layer of either library, and an input shape that it accepts."""
    dims, groups = draw(st.integers(1, 3)), draw(st.integers(1, 2))
    transposed, mode = draw(st.booleans()), draw(st.sampled_from(MODES))

    def each(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(dims))

    taps, stride, dilation = each(1, 6 - dims), each(1, 3), each(1, 3 if dims < 3 else 2)
    padding, extra = each(0, 4 - dims), each(0, longest[dims - 1])
    spans = [d * (k - 1) + 1 for k, d in zip(taps, dilation, strict=True)]
    options = {"dilation": dilation, "groups": groups}
    if transposed and mode == "zeros":
        name = f"ConvTranspose{dims}d"
        limits = map(max, stride, dilation)
        options["output_padding"] = tuple(draw(st.integers(0, limit - 1)) for limit in limits)
        sizes = [2 * p // s + 2 + e // s for p, s, e in zip(padding, stride, extra, strict=True)]
    else:
        name, options["padding_mode"] = f"Conv{dims}d", mode
        if draw(st.booleans()):
            padding, stride = tuple(span // 2 for span in spans), (1,) * dims
        least = [1 if mode in ("zeros", "replicate") else p + 1 for p in padding]
        sizes = [
            max(span - 2 * p, n) + e
            for span, p, n, e in zip(spans, padding, least, extra, strict=True)
        ]
        if (
            padding == tuple(span // 2 for span in spans)
            and max(stride) == 1
            and draw(st.booleans())
        ):
            padding = "same"
    torch.manual_seed(draw(st.integers(0, 1000)))
    inputs, outputs = (groups * draw(st.integers(1, 4 - dims // 2)) for _ in range(2))
    library = draw(st.sampled_from([argand.nn, torch.nn]))
    layer = getattr(library, name)(inputs, outputs, taps, stride, padding, **options)
    if draw(st.booleans()):  # a smooth kernel has one sharp peak, and feels the borders most
        with torch.no_grad():
            layer.weight.add_(1)
    return layer, (inputs, *sizes)
