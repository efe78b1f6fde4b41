import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

import argand
from argand.nn.spectral import PairedPhasors
from tests.nn.conv.cases import assert_same_with_gradients, naive


def numpy(tensor):
    return tensor.numpy(force=True)


def randn(*shape, complex_input):
    return torch.randn(shape, dtype=torch.complex128 if complex_input else torch.float64)


def parts(x, axis):
    return np.concatenate([x.real, x.imag], axis) if np.iscomplexobj(x) else x


def correlated(batch, filters):
    return np.array([[correlate(x, f.conj(), "valid")[0] for f in filters] for x in batch])


@given(st.integers(1, 5), st.integers(1, 6), st.booleans())
def test_kernel_map_is_the_papers_formula(inputs, features, complex_input):
    layer = argand.nn.SpectralKernelMap(inputs, features, complex_input=complex_input).double()
    x = randn(7, inputs, complex_input=complex_input)
    omega, omega_prime = np.split(numpy(layer.frequencies.weight), 2)
    real = parts(numpy(x), 1)
    expected = (np.exp(1j * real @ omega.T) + np.exp(1j * real @ omega_prime.T)) / (
        4 * features
    ) ** 0.5
    np.testing.assert_allclose(numpy(layer(x)), expected, atol=1e-12)
    assert layer(x).norm(dim=1).max() <= 1 + 1e-12


@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize("complex_input", [False, True])
def test_convolutional_kernel_map_is_the_papers_formula(dims, complex_input):
    kind = getattr(argand.nn, f"SpectralKernelConv{dims}d")
    layer = kind(2, 3, 3, complex_input=complex_input).double()
    x = randn(4, 2, *[6] * dims, complex_input=complex_input)
    u, u_prime = np.split(correlated(parts(numpy(x), 1), numpy(layer.frequencies.weight)), 2, 1)
    expected = (np.exp(1j * u) + np.exp(1j * u_prime)) / 12**0.5
    np.testing.assert_allclose(numpy(layer(x)), expected, atol=1e-12)


def test_phase_layer_is_the_papers_block_matrix():
    layer = argand.nn.PhaseLinear(4, 3).double()
    h, a = randn(5, 4, complex_input=True), numpy(layer.phase)
    block = np.block([[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]])
    np.testing.assert_allclose(parts(numpy(layer(h)), 1), parts(numpy(h), 1) @ block.T)


@pytest.mark.parametrize("dims", [1, 2])
def test_phase_convolution_has_filters_on_the_unit_circle(dims):
    layer = getattr(argand.nn, f"PhaseConv{dims}d")(2, 3, 3).double()
    h = randn(4, 2, *[6] * dims, complex_input=True)
    expected = correlated(numpy(h), np.exp(1j * numpy(layer.phase)))
    np.testing.assert_allclose(numpy(layer(h)), expected, atol=1e-12)


def test_phase_layer_starts_at_full_rank():
    singular = torch.linalg.svdvals(argand.nn.PhaseLinear(96, 96).weight)
    assert singular[1] > 0.8 * singular[0]


def test_a_real_kernel_map_refuses_complex_input():
    with pytest.raises(TypeError, match="complex_input=True"):
        argand.nn.SpectralKernelMap(3, 2)(randn(1, 3, complex_input=True))


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.float64, 1e-9)])
@pytest.mark.parametrize("size", [1, 1e5])
@pytest.mark.parametrize(("shape", "dim"), [((3, 4), -1), ((600, 74), -1), ((9, 6, 31, 23), -3)])
def test_phasors_equal_the_exponentials(dtype, tolerance, size, shape, dim):
    angles = (size * torch.randn(shape, dtype=dtype)).requires_grad_()
    u, u_prime = angles.double().chunk(2, dim)
    truth = ((1j * u).exp() + (1j * u_prime).exp()) / (4 * u.shape[dim]) ** 0.5
    assert_same_with_gradients(PairedPhasors(dim)(angles), truth, [angles], tolerance=tolerance)


@pytest.mark.parametrize("options", [{"padding": "same"}, {"stride": 2, "dilation": 2}])
def test_phase_convolution_equals_the_sum_over_taps(options):
    layer = argand.nn.PhaseConv2d(8, 12, 4, gain=0.5, **options)
    x = torch.randn(6, 8, 20, 20, dtype=torch.complex64, requires_grad=True)
    torch.testing.assert_close(layer.weight, 0.5 * (1j * layer.phase).exp())
    assert_same_with_gradients(layer(x), naive(layer, x), [x, layer.phase])


def test_phase_layer_equals_the_dense_product():
    layer, h = (
        argand.nn.PhaseLinear(5, 3),
        torch.randn(4, 5, dtype=torch.complex64, requires_grad=True),
    )
    truth = h.to(torch.complex128) @ (1j * layer.phase.double()).exp().T
    assert_same_with_gradients(layer(h), truth, [h, layer.phase])
