"""Generated convolutions, and their definition in double precision."""

import itertools

import torch
from hypothesis import strategies as st
from torch.nn import functional

from argand import nn


@st.composite
def convolutions(draw, groups=(1, 2, 3), channels=3, samples=3, room=4, depthwise=False):
    """A layer with any options, and a real or complex input for it."""
    dimensions, transposed = draw(st.integers(1, 3)), not depthwise and draw(st.booleans())

    def per_axis(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(dimensions))

    group_count = draw(st.sampled_from(groups))
    inputs, outputs = (group_count * draw(st.integers(1, channels)) for _ in range(2))
    inputs = group_count if depthwise else inputs
    kernel_size = per_axis(1, [7, 4, 3][dimensions - 1])
    options = {"stride": per_axis(1, 3), "dilation": per_axis(1, 2), "padding": per_axis(0, 2)}
    if transposed:
        options["output_padding"] = tuple(draw(st.integers(0, s - 1)) for s in options["stride"])
    else:
        options["padding_mode"] = draw(
            st.sampled_from(["zeros", "reflect", "replicate", "circular"])
        )
        if draw(st.booleans()):
            options |= {"stride": 1, "padding": draw(st.sampled_from(["same", "valid"]))}
    torch.manual_seed(draw(st.integers(0, 99)))
    kind = getattr(nn, f"Conv{'Transpose' * transposed}{dimensions}d")
    layer = kind(
        inputs, outputs, kernel_size, groups=group_count, bias=draw(st.booleans()), **options
    )
    extras = per_axis(0, room // dimensions)
    size = [max(2 * k - 1, 5) + extra for k, extra in zip(kernel_size, extras, strict=True)]
    dtype = draw(st.sampled_from([torch.complex64, torch.float32]))
    return layer, torch.randn(draw(st.integers(1, samples)), inputs, *size, dtype=dtype)


def naive(layer, x):
    """The sum over taps, with no convolution routine."""
    x, weight = x.to(torch.complex128), layer.weight.to(torch.complex128)
    spans = [d * (k - 1) + 1 for d, k in zip(layer.dilation, layer.kernel_size, strict=True)]
    if layer.transposed:
        places = x.shape[2:]
        axes = zip(places, layer.stride, spans, layer.output_padding, strict=True)
        size = [(n - 1) * s + span + extra for n, s, span, extra in axes]
    else:
        x = _padded(layer, x, spans)
        axes = zip(x.shape[2:], spans, layer.stride, strict=True)
        size = places = [(n - span) // s + 1 for n, span, s in axes]
    y = x.new_zeros(len(x), layer.groups, layer.out_channels // layer.groups, *size)
    x, weight = x.unflatten(1, (layer.groups, -1)), weight.unflatten(0, (layer.groups, -1))
    for tap in itertools.product(*map(range, layer.kernel_size)):
        axes = zip(tap, layer.dilation, places, layer.stride, strict=True)
        met = (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, n, s in axes))
        if layer.transposed:
            y[met] += torch.einsum("ngi...,gio->ngo...", x, weight[..., *tap])
        else:
            y = y + torch.einsum("ngi...,goi->ngo...", x[met], weight[..., *tap])
    if layer.transposed:
        y = y[..., *(slice(p, n - p) for p, n in zip(layer.padding, size, strict=True))]
    y = y.flatten(1, 2)
    return y if layer.bias is None else y + layer.bias.view(-1, *[1] * len(size))


def _padded(layer, x, spans):
    if isinstance(layer.padding, str):
        same = layer.padding == "same"
        margins = [((span - 1) // 2, span // 2) if same else (0, 0) for span in spans]
    else:
        margins = [(p, p) for p in layer.padding]
    mode = "constant" if layer.padding_mode == "zeros" else layer.padding_mode
    return functional.pad(x, [width for margin in margins[::-1] for width in margin], mode)


def assert_same_with_gradients(result, truth, inputs, tolerance=2e-5):
    cotangent = torch.randn_like(truth)
    found = torch.autograd.grad(result, inputs, cotangent.to(result.dtype))
    wanted = torch.autograd.grad(truth, inputs, cotangent)
    for a, b in zip((result, *found), (truth, *wanted), strict=True):
        assert a.shape == b.shape
        assert (a - b).abs().max() <= tolerance * max(b.abs().max(), 1)
