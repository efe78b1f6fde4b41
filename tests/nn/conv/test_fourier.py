import numpy as np
import pytest
import torch
from hypothesis import given, settings

from argand import nn
from argand.nn.conv.fft import fft, inverse_fft, plan_transform
from argand.nn.conv.simd import LANES
from tests.nn.conv.cases import assert_same_with_gradients, convolutions, naive


@pytest.mark.parametrize("shape", [(1,), (2,), (27,), (384,), (6, 18), (16, 1), (4, 3, 8)])
def test_transform_has_numpys_frequencies_and_inverts(shape):
    transform = plan_transform(shape)
    signal = torch.randn(transform.points, LANES, dtype=torch.complex64).numpy()
    tile = signal.copy()
    fft(tile, transform)
    truth = np.fft.fftn(signal.T.reshape(LANES, *shape), axes=range(1, len(shape) + 1))
    truth = truth.reshape(LANES, -1).T
    np.testing.assert_allclose(tile[0], truth[0], atol=1e-4)
    order, true_order = tile[:, 0].real.argsort(), truth[:, 0].real.argsort()
    np.testing.assert_allclose(tile[order], truth[true_order], atol=1e-4)
    inverse_fft(tile, transform)
    np.testing.assert_allclose(tile / transform.points, signal, atol=1e-5)


@settings(max_examples=120)
@given(case=convolutions(groups=[1], channels=19, samples=3, room=30))
def test_equals_the_sum_over_taps(always_fourier, case):
    layer, x = case
    always_fourier.clear()
    output = layer(x.requires_grad_())
    assert always_fourier and output.is_contiguous()
    assert_same_with_gradients(output, naive(layer, x), [x, *layer.parameters()])


@pytest.mark.parametrize("samples", [1, 2, 33, 47])
@pytest.mark.parametrize("channels", [(1, 1), (3, 10), (10, 6), (8, 16)])
def test_threads_and_part_filled_registers_repeat_bit_for_bit(
    always_fourier, three_threads, samples, channels
):
    layer = nn.Conv2d(*channels, 3, padding=1)
    x = torch.randn(samples, channels[0], 21, 9, dtype=torch.complex64, requires_grad=True)
    inputs = [x, *layer.parameters()]
    assert_same_with_gradients(layer(x), naive(layer, x), inputs)
    first, second = (torch.autograd.grad(layer(x).abs().sum(), inputs) for _ in range(2))
    assert all(map(torch.equal, first, second))


@pytest.mark.parametrize("wanted", range(3))
def test_any_one_gradient_alone(always_fourier, wanted):
    layer, x = nn.Conv1d(3, 5, 4).requires_grad_(False), torch.randn(2, 3, 30)
    tensor = [x, *layer.parameters()][wanted].requires_grad_()
    assert_same_with_gradients(layer(x), naive(layer, x), [tensor])


def test_second_derivatives_and_transforms(always_fourier):
    layer, x = nn.Conv1d(2, 3, 5), torch.randn(4, 2, 20, dtype=torch.complex64, requires_grad=True)

    def slope(output):
        return torch.autograd.grad(output.abs().square().sum(), x, create_graph=True)[0]

    truth = slope(naive(layer, x))
    assert_same_with_gradients(slope(layer(x)), truth, [x, *layer.parameters()])
    torch.testing.assert_close(torch.vmap(layer)(x), layer(x))


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_gap_spoils_only_the_outputs_that_meet_it(always_fourier, value):
    x = torch.randn(2, 1, 200)
    x[1, 0, 100] = value
    spoilt = ~nn.Conv1d(1, 1, 9)(x).isfinite()
    assert spoilt.nonzero().tolist() == [[1, 0, i] for i in range(92, 101)]


def test_output_may_change_in_place(always_fourier):
    layer, x = nn.Conv1d(2, 3, 5), torch.randn(2, 2, 20)
    assert_same_with_gradients(layer(x).mul_(2), 2 * naive(layer, x), list(layer.parameters()))


@pytest.mark.parametrize(
    ("layer", "shape", "chosen"),
    [
        (lambda: nn.Conv1d(16, 16, 63), (4, 16, 1024), True),
        (lambda: nn.Conv2d(32, 32, 3), (8, 32, 32, 32), True),
        (lambda: nn.Conv2d(32, 32, 1), (8, 32, 32, 32), False),
        (lambda: nn.Conv2d(3, 32, 8, stride=8), (8, 3, 64, 64), False),
        (lambda: nn.Conv1d(1, 1, 2000), (1, 1, 50_000), True),
        (lambda: nn.Conv1d(2, 4, 5), (4, 2, 32), False),
    ],
)
def test_choice_follows_the_shape(fourier_calls, layer, shape, chosen):
    layer()(torch.randn(shape, dtype=torch.complex64))
    assert bool(fourier_calls) == chosen


@pytest.mark.parametrize(
    ("name", "shape"), [("weight_parts", (3, 1, 5, 2)), ("bias_parts", (2, 2))]
)
def test_weights_of_the_wrong_shape_never_reach_the_kernels(always_fourier, name, shape):
    layer = nn.Conv1d(2, 3, 5)
    setattr(layer, name, torch.nn.Parameter(torch.ones(shape)))
    with pytest.raises(RuntimeError, match="Given"):
        layer(torch.randn(4, 2, 50))
    assert not always_fourier
