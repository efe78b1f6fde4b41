import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from argand import nn
from argand.nn.linear import linear
from tests.nn.conv.cases import assert_same_with_gradients

# Small, then large with more rows than outputs, and with fewer.
SHAPES = [((), 5, 3), ((2, 3), 1, 4), ((3, 400), 130, 110), ((2, 35), 500, 490)]


def dense(layer, x):
    output = x.to(torch.complex128) @ layer.weight.to(torch.complex128).T
    return output if layer.bias is None else output + layer.bias


@pytest.mark.parametrize("dtype", [torch.complex64, torch.float32])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), SHAPES)
def test_equals_the_dense_product_to_the_second_derivative(dtype, bias, rows, inputs, outputs):
    layer = nn.Linear(inputs, outputs, bias)
    x = torch.randn(*rows, inputs, dtype=dtype, requires_grad=True)
    tensors = [x, *layer.parameters()]
    assert layer(x).dtype == torch.complex64 and layer(x).is_contiguous()
    assert_same_with_gradients(layer(x), dense(layer, x), tensors)
    assert_same_with_gradients(layer(x.conj()).mul_(2), 2 * dense(layer, x.conj()), tensors)

    def slope(output):
        return torch.autograd.grad(output.abs().square().sum(), x, create_graph=True)[0]

    assert_same_with_gradients(slope(layer(x)), slope(dense(layer, x)), tensors)


@pytest.mark.parametrize("dtype", [torch.complex128, torch.float64])
def test_derivatives_match_differences(dtype):
    x = torch.randn(2, 3, dtype=dtype, requires_grad=True)
    inputs = x, *nn.Linear(3, 4).double().parameters()
    assert gradcheck(linear, inputs, check_forward_ad=True) and gradgradcheck(linear, inputs)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.float32])
def test_empty_batch_and_autocast(dtype):
    layer, x = nn.Linear(8, 3), torch.randn(4, 8, dtype=dtype)
    assert layer(x[:0]).shape == (0, 3)
    with torch.autocast("cpu"):
        rough = layer(x)
    torch.testing.assert_close(rough, layer(x), atol=0.05, rtol=0)
