import pytest
import torch
from hypothesis import given, settings
from torch.autograd import gradcheck, gradgradcheck
from torch.func import functional_call

from argand import nn
from argand.nn.conv import depthwise
from argand.nn.kernels.dispatch import accelerated
from tests.nn.conv.cases import assert_same_with_gradients, convolutions, naive


@pytest.fixture
def calls(monkeypatch):
    made, kernel = [], depthwise.convolve
    monkeypatch.setattr(depthwise, "convolve", lambda *a, **k: made.append(1) or kernel(*a, **k))
    return made


@settings(max_examples=100)
@given(convolutions(depthwise=True))
def test_the_kernel_equals_the_sum_over_taps(case):
    layer, x = case
    x = x.to(torch.complex64).requires_grad_()
    batch, geometry = layer.prepare(x)
    bias = torch.zeros(layer.out_channels, 2) if layer.bias is None else layer.bias_parts
    (output,) = accelerated(
        None, lambda *a: depthwise.convolve(*a, geometry=geometry), batch, layer.weight_parts, bias
    )
    assert_same_with_gradients(output, naive(layer, x), [x, *layer.parameters()])


@pytest.mark.parametrize("dtype", [torch.complex64, torch.float32])
@pytest.mark.parametrize("bias", [True, False])
def test_long_channels_shared_between_threads(calls, dtype, bias):
    layer = nn.Conv2d(3, 6, (3, 4), (1, 2), (1, 0), (2, 1), groups=3, bias=bias)
    x = torch.randn(5, 70, 67, 3, dtype=dtype).movedim(-1, 1).requires_grad_()
    assert_same_with_gradients(layer(x), naive(layer, x), [x, *layer.parameters()])
    assert calls


def test_an_input_that_needs_no_gradient(calls):
    layer, x = nn.Conv1d(4, 8, 5, groups=4), torch.randn(4, 4, 1500, dtype=torch.complex64)
    assert_same_with_gradients(layer(x), naive(layer, x), [*layer.parameters()])
    assert calls


def test_first_and_second_derivatives(calls):
    layer = nn.Conv1d(2, 2, 3, groups=2, dtype=torch.complex128)
    names, parameters = zip(*layer.named_parameters(), strict=True)
    x = torch.randn(1, 2, 8192, dtype=torch.complex128, requires_grad=True)

    def call(x, *parameters):
        return functional_call(layer, dict(zip(names, parameters, strict=True)), x)

    assert gradcheck(call, (x, *parameters), fast_mode=True)
    assert gradgradcheck(call, (x, *parameters), fast_mode=True)
    assert calls


def test_nan_spoils_only_the_outputs_that_meet_it(calls):
    layer, x = nn.Conv2d(2, 2, 3, groups=2), torch.randn(2, 2, 64, 64, dtype=torch.complex64)
    x[0, 0, 5, 0] = torch.nan
    assert layer(x).isnan().nonzero().tolist() == [[0, 0, row, 0] for row in (3, 4, 5)]
    assert calls
