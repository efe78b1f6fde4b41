import itertools
import math

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from argand import InputError, nn
from tests.nn.checks import LAYOUTS, assert_matches, random, route


def each_part(real):
    return lambda z: torch.complex(real(z.real.contiguous()), real(z.imag.contiguous()))


@st.composite
def windows(draw, dilated):
    """A number of axes, an input that the windows fit, and a layer's options."""
    axes = []
    for _ in range(draw(st.integers(1, 3))):
        width, dilation = draw(st.integers(1, 3)), draw(st.integers(1, 2 if dilated else 1))
        size = dilation * (width - 1) + draw(st.integers(1, 5))
        axes.append(
            (size, width, draw(st.integers(1, 3)), draw(st.integers(0, width // 2)), dilation)
        )
    sizes, *values = zip(*axes, strict=True)
    options = dict(
        zip(["kernel_size", "stride", "padding", "dilation"][: 3 + dilated], values, strict=False)
    )
    leading = draw(st.lists(st.integers(1, 3), min_size=1, max_size=2))
    return len(axes), random(*leading, *sizes), options | {"ceil_mode": draw(st.booleans())}


def largest_in_each_window(z, n, options):
    counts = getattr(torch.nn, f"MaxPool{n}d")(**options)(z.real).shape[-n:]
    geometry = [options[name] for name in ("kernel_size", "stride", "padding", "dilation")]
    chosen = []
    for output in itertools.product(*map(range, counts)):
        lines = [
            [
                at
                for tap in range(width)
                if 0 <= (at := i * stride - padding + tap * dilation) < size
            ]
            for i, size, width, stride, padding, dilation in zip(
                output, z.shape[-n:], *geometry, strict=True
            )
        ]
        entries = torch.stack([z[(..., *place)] for place in itertools.product(*lines)], dim=-1)
        chosen.append(entries.gather(-1, entries.abs().argmax(-1, keepdim=True)))
    return torch.cat(chosen, dim=-1).unflatten(-1, counts)


@given(windows(dilated=True), LAYOUTS)
def test_max_pool_takes_each_windows_entry_of_largest_modulus(case, layout):
    n, z, options = case
    layer = getattr(nn, f"MaxPool{n}d")(**options)
    assert_matches(layer, lambda z: largest_in_each_window(z, n, options), z, layout)


@given(windows(dilated=True), LAYOUTS)
def test_split_max_pool_pools_each_part(case, layout):
    n, z, options = case
    real = getattr(torch.nn, f"MaxPool{n}d")(**options)
    assert_matches(getattr(nn, f"SplitMaxPool{n}d")(**options), each_part(real), z, layout)


@given(windows(dilated=True), st.booleans())
def test_indices_point_at_what_was_chosen(case, split):
    n, z, options = case
    kind = getattr(nn, f"{'Split' * split}MaxPool{n}d")
    result, indices = kind(**options, return_indices=True)(z)
    assert torch.equal(result, kind(**options)(z))
    pairs = (
        [(torch.real, indices[..., 0]), (torch.imag, indices[..., 1])]
        if split
        else [(torch.clone, indices)]
    )
    for part, where in pairs:
        assert torch.equal(
            part(z).flatten(-n).gather(-1, where.flatten(-n)), part(result).flatten(-n)
        )


class Rectified(torch.nn.Module):
    def __init__(self, pool):
        super().__init__()
        self.pool = pool

    def forward(self, z):
        return self.pool(z, rectify=True)


@given(windows(dilated=True), st.booleans(), LAYOUTS)
def test_rectify_is_crelu_and_then_the_pool(case, split, layout):
    n, z, options = case
    pool = getattr(nn, f"{'Split' * split}MaxPool{n}d")(**options)
    assert_matches(Rectified(pool), lambda z: pool(each_part(torch.relu)(z)), z, layout)


@pytest.mark.parametrize("way", ["kernel", "definition"])
def test_max_pool_orders_extreme_values_and_keeps_nan(way):
    z = torch.tensor([[1e-30, 2e-30j, 1e30, -2e30, 5, -math.nan, math.nan, 5, 1, 1j]])
    with route(way):
        result = nn.MaxPool1d(2)(z)
        assert nn.SplitMaxPool1d(2)(z)[0, 2:4].isnan().all()
    assert_close(result, z[:, [1, 3, 5, 6, 8]], rtol=0, atol=0, equal_nan=True)


@settings(max_examples=40)
@given(windows(dilated=False), st.booleans(), st.sampled_from([None, None, 3]), LAYOUTS)
def test_average_pool_pools_each_part(case, count_include_pad, divisor, layout):
    n, z, options = case
    options = options | {"count_include_pad": count_include_pad}
    options |= {"divisor_override": divisor} if n > 1 else {}
    ours, real = (getattr(library, f"AvgPool{n}d")(**options) for library in (nn, torch.nn))
    assert_matches(ours, each_part(real), z, layout)


@given(
    st.lists(
        st.tuples(st.integers(1, 7), st.sampled_from([1, 1, 2, 3, 5, None])), min_size=1, max_size=3
    ),
    st.sampled_from([(2,), (2, 3)]),
    LAYOUTS,
)
def test_adaptive_average_pool_pools_each_part(axes, leading, layout):
    sizes, counts = zip(*axes, strict=True)
    assume(counts != (None,))
    name = f"AdaptiveAvgPool{len(axes)}d"
    ours, real = (getattr(library, name)(counts) for library in (nn, torch.nn))
    assert_matches(ours, each_part(real), random(*leading, *sizes), layout)


@settings(max_examples=60)
@given(st.data(), st.lists(st.integers(2, 6), min_size=1, max_size=3), LAYOUTS)
def test_upsample_interpolates_each_part(data, sizes, layout):
    linear = ["linear", "bilinear", "trilinear"][len(sizes) - 1]
    mode = data.draw(
        st.sampled_from(
            [linear, "nearest", "nearest-exact", "area", "bicubic" if len(sizes) == 2 else linear]
        )
    )
    options = {"mode": mode}
    if mode in (linear, "bicubic"):
        options["align_corners"] = data.draw(st.booleans())
    if data.draw(st.booleans()):
        options["size"] = data.draw(st.tuples(*[st.integers(1, 9)] * len(sizes)))
    else:
        options["scale_factor"] = data.draw(st.sampled_from([0.5, 1, 1.5, 2, 2.7]))
        options["recompute_scale_factor"] = data.draw(st.booleans())
    real = torch.nn.Upsample(**options)
    assert_matches(nn.Upsample(**options), each_part(real), random(2, 3, *sizes), layout)


@pytest.mark.parametrize("layout", ["contiguous", "channels-last"])
@pytest.mark.parametrize(
    ("ours", "real"), [(nn.SplitMaxPool2d, torch.nn.MaxPool2d), (nn.AvgPool2d, torch.nn.AvgPool2d)]
)
def test_pools_on_several_threads(ours, real, layout, two_threads):
    z = random(5, 3, 70, 71, dtype=torch.complex64).to(torch.complex128)
    assert_matches(ours(3, 2, 1), each_part(real(3, 2, 1)), z, layout)


def test_bad_geometry_is_refused():
    with pytest.raises(InputError, match="3 or 4 axes"):
        nn.MaxPool2d(2)(random(4, 4))
    with pytest.raises(InputError, match="one number or 2"):
        nn.MaxPool2d((2, 2, 2))(random(1, 1, 4, 4))
    for layer in (nn.MaxPool2d(5), nn.AvgPool2d(5), nn.MaxPool2d(2, padding=2), nn.MaxPool2d(2, 0)):
        with pytest.raises(RuntimeError):
            layer(random(1, 1, 4, 4))


@pytest.mark.parametrize("factor", [1.05, 2.1])
def test_nearest_upsampling_to_a_rounded_size_reads_what_torch_reads(factor):
    z, real = random(1, 2, 5, 7), torch.nn.Upsample(scale_factor=factor)
    truth = torch.complex(real(z.real), real(z.imag))
    assert torch.equal(nn.Upsample(scale_factor=factor)(z), truth)
