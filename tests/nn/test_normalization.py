import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from argand import InputError, nn
from tests.nn.checks import LAYOUTS, assert_matches, laid_out, random, randomised, route

DOUBLE = {"dtype": torch.complex128}
ROUTES = pytest.mark.parametrize("way", ["kernel", "definition"])
TRAILING = st.lists(st.integers(2, 4), max_size=3)


def as_rows(z):
    return torch.stack((z.real.flatten(), z.imag.flatten()))


def whitened(z, eps, mean=None, covariance=None):
    """All of `z` as one population, through an eigendecomposition."""
    x = as_rows(z)
    mean = x.mean(1) if mean is None else mean
    covariance = x.cov(correction=0) if covariance is None else covariance
    values, vectors = torch.linalg.eigh(covariance)
    y = vectors @ (values + eps).rsqrt().diag() @ vectors.T @ (x - mean[:, None])
    return torch.complex(*y).view(z.shape)


def affine(layer, z):
    """The layer's weight and bias, on features that come last."""
    if layer.weight is not None:
        parts = torch.einsum("...ij,...j->...i", layer.weight, torch.view_as_real(z))
        z = torch.complex(*parts.unbind(-1))
    return z if layer.bias is None else z + layer.bias


def skewed(*shape):
    z = random(*shape)
    return z + (0.5 - 0.7j) * z.real + (3 - 2j)


def batch_norm(rank, *arguments, **options):
    return getattr(nn, f"BatchNorm{max(rank - 2, 1)}d")(*arguments, **options, **DOUBLE)


def batch_reference(layer, z):
    stored = [()] * z.shape[1]
    if not layer.training and layer.track_running_stats:
        stored = zip(torch.view_as_real(layer.running_mean), layer.running_var, strict=True)
    channels = [whitened(z[:, c], layer.eps, *moments) for c, moments in enumerate(stored)]
    return affine(layer, torch.stack(channels, dim=-1)).movedim(-1, 1)


def group_reference(layer, z):
    rows = [[whitened(group, layer.eps) for group in row.chunk(layer.num_groups)] for row in z]
    return affine(layer, torch.stack(list(map(torch.cat, rows))).movedim(1, -1)).movedim(-1, 1)


@given(st.integers(1, 5), TRAILING, st.tuples(*[st.booleans()] * 4), LAYOUTS)
def test_batch_norm_whitens_each_channel(channels, trailing, flags, layout):
    has_affine, bias, track, training = flags
    z = skewed(6, channels, *trailing)
    layer = randomised(batch_norm(z.dim(), channels, 1e-3, 0.5, has_affine, track, bias=bias))
    layer(skewed(*z.shape))
    layer.train(training)
    assert_matches(layer, lambda z: batch_reference(layer, z), z, layout)


@given(st.integers(1, 3), st.integers(1, 5), TRAILING, st.booleans(), LAYOUTS)
def test_group_norm_whitens_each_group(groups, size, trailing, has_affine, layout):
    size += 3 * (size * math.prod(trailing) < 4)
    layer = randomised(nn.GroupNorm(groups, groups * size, 1e-3, has_affine, **DOUBLE))
    z = skewed(2, groups * size, *trailing)
    assert_matches(layer, lambda z: group_reference(layer, z), z, layout)


@given(
    TRAILING,
    st.sampled_from([(5,), (37,), (2, 3), (2, 1, 4)]),
    st.booleans(),
    st.booleans(),
    LAYOUTS,
)
def test_layer_norm_whitens_each_sample(leading, shape, has_affine, bias, layout):
    layer = randomised(nn.LayerNorm(shape, 1e-3, has_affine, bias, **DOUBLE))

    def reference(z):
        rows = [whitened(row, layer.eps) for row in z.reshape(-1, *shape)]
        return affine(layer, torch.stack(rows).view(z.shape))

    assert_matches(layer, reference, skewed(*leading[:2], *shape), layout)


@given(TRAILING, st.sampled_from([(1,), (5,), (2, 3)]), st.booleans(), LAYOUTS)
def test_rms_norm_divides_by_the_mean_squared_modulus(leading, shape, has_affine, layout):
    layer = randomised(nn.RMSNorm(shape, 1e-3, has_affine, **DOUBLE))

    def reference(z):
        power = (z.abs() ** 2).mean(tuple(range(-len(shape), 0)), keepdim=True)
        return z / (power + 1e-3).sqrt() * (layer.weight if has_affine else 1)

    assert_matches(layer, reference, skewed(*leading, *shape), layout)


@pytest.mark.parametrize("layout", ["contiguous", "channels-last"])
def test_whitens_on_several_threads(layout, two_threads):
    batch, group = randomised(batch_norm(4, 9)), randomised(nn.GroupNorm(3, 9, **DOUBLE))
    assert_matches(batch, lambda z: batch_reference(batch, z), skewed(3, 9, 50, 51), layout)
    for samples in (1, 3):
        assert_matches(
            group, lambda z: group_reference(group, z), skewed(samples, 9, 90, 91), layout
        )


@ROUTES
@pytest.mark.parametrize("momentum", [0.3, None])
def test_running_statistics_move_as_torchs_do(momentum, way):
    layer = batch_norm(3, 2, momentum=momentum)
    # The variances of Re, Im and Re + Im fix the whole covariance.
    real = torch.nn.BatchNorm1d(6, momentum=momentum, dtype=torch.float64)
    real.running_var[4:] = 2
    for _ in range(3):
        z = skewed(4, 2, 5).requires_grad_()
        with route(way):
            layer(z)
        real(torch.cat((z.real, z.imag, z.real + z.imag), dim=1))
    covariance = layer.running_var
    variances = covariance[:, 0, 0], covariance[:, 1, 1], covariance.sum((1, 2))
    assert_close(torch.cat(variances), real.running_var)
    assert_close(layer.running_mean, torch.complex(*real.running_mean[:4].chunk(2)))
    assert layer.num_batches_tracked == 3 and not covariance.requires_grad


@ROUTES
@pytest.mark.parametrize("peak", [0, 1, 255, 65535, 1e12])
@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.BatchNorm2d(16, momentum=None),
        lambda: nn.GroupNorm(16, 16),
        lambda: nn.LayerNorm((8, 8)),
    ],
)
def test_a_rank_one_covariance_gives_finite_values_and_gradients(build, peak, way):
    image = (torch.rand(4, 1, 8, 8) * peak).requires_grad_()
    layer, z = build(), nn.Conv2d(1, 16, 1)(image)
    for training in (True, False):
        with route(way):
            result = layer.train(training)(z)
        grads = torch.autograd.grad(
            result, [image, *layer.parameters()], torch.randn_like(result), retain_graph=True
        )
        assert all(tensor.isfinite().all() for tensor in (result, *grads))
        if 1 <= peak <= 255:  # one direction has variance 1, and the weight halves that
            assert_close(result.abs().square().mean().item(), 0.5, rtol=0.02, atol=0)


@ROUTES
def test_a_large_mean_costs_no_accuracy(way):
    z = random(200, 3) + 1e7
    layer = batch_norm(2, 3)
    with route(way):
        result = layer(z)
    assert_close(result, batch_reference(layer, z), rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    "layer", [nn.BatchNorm1d(50), nn.GroupNorm(1, 50), nn.LayerNorm(50), nn.RMSNorm(50)]
)
def test_new_layers_give_unit_power(layer):
    power = layer(skewed(40, 50).to(torch.complex64) * 7).abs().square().mean()
    assert power.item() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("layout", ["contiguous", "channels-last"])
@pytest.mark.parametrize(
    "layer", [nn.GroupNorm(2, 4), nn.LayerNorm(5), nn.RMSNorm(5), nn.BatchNorm1d(4).eval()]
)
def test_a_sample_ignores_the_others(layer, layout):
    z = laid_out(random(3, 4, 5, dtype=torch.complex64), layout)
    before = layer(z)[0]
    z[1], z[2] = 100 * z[1], math.nan
    assert torch.equal(layer(z)[0], before)


@pytest.mark.parametrize("shape", [(1, 3), (1, 3, 1), (1, 3, 1, 1), (1, 3, 1, 1, 1)])
def test_one_value_per_channel_is_torchs_error_and_changes_nothing(shape):
    layer = batch_norm(len(shape), 3)
    with pytest.raises(ValueError, match="Expected more than 1 value per channel when training"):
        layer(random(*shape))
    assert layer.num_batches_tracked == 0
    assert layer.eval()(random(*shape)).isfinite().all()


@pytest.mark.parametrize(
    "layer",
    [nn.BatchNorm1d(3), nn.BatchNorm2d(1), nn.GroupNorm(1, 3), nn.LayerNorm(3), nn.RMSNorm((2, 6))],
)
def test_a_wrong_shape_is_refused(layer):
    with pytest.raises(InputError, match=r"\(4, 1, 6\)"):
        layer(random(4, 1, 6))


@pytest.mark.parametrize("names", [("weight", "bias_parts"), ("running_var", "running_mean_parts")])
def test_tensors_cut_to_fewer_channels_are_refused_before_a_kernel_reads_them(names):
    layer = nn.BatchNorm1d(4).eval()
    for name in names:
        getattr(layer, name).data = getattr(layer, name).data[:2]
    with pytest.raises(InputError, match="Each of the 4 features"):
        layer(random(3, 4, dtype=torch.complex64))
