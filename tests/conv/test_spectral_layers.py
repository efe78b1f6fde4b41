import pytest
import torch

from argand import nn
from argand.nn.spectral import PairedPhasors
from tests.conv.cases import assert_same_with_gradients, naive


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
    layer = nn.PhaseConv2d(8, 12, 4, gain=0.5, **options)
    x = torch.randn(6, 8, 20, 20, dtype=torch.complex64, requires_grad=True)
    torch.testing.assert_close(layer.weight, 0.5 * (1j * layer.phase).exp())
    assert_same_with_gradients(layer(x), naive(layer, x), [x, layer.phase])


def test_phase_layer_equals_the_dense_product():
    layer, h = nn.PhaseLinear(5, 3), torch.randn(4, 5, dtype=torch.complex64, requires_grad=True)
    truth = h.to(torch.complex128) @ (1j * layer.phase.double()).exp().T
    assert_same_with_gradients(layer(h), truth, [h, layer.phase])
