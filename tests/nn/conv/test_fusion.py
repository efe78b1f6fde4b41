import copy

import pytest
import torch

from argand import nn
from argand.models import ComplexCNN
from tests.nn.conv.cases import assert_same_with_gradients


@pytest.mark.parametrize("pooling", ["modulus", "split"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
@pytest.mark.parametrize(
    "shape", [(33, 1, 28, 28), (3, 3, 19, 45), (37, 2, 301), (2, 2, 6, 7, 9), (2, 1, 1, 40)]
)
def test_fused_steps_equal_the_plain_layers(always_fourier, three_threads, pooling, dtype, shape):
    model = ComplexCNN(shape[1:], 3, hidden=[8], pooling=pooling)
    x = torch.randn(shape, dtype=dtype, requires_grad=True)
    output = model(x)
    assert any(axis.pool == 2 for axis in always_fourier[0].axes)
    exact = {name: parameter.double() for name, parameter in model.named_parameters()}
    truth = torch.func.functional_call(
        model, exact, x.to(torch.promote_types(dtype, torch.float64))
    )
    with torch.no_grad():
        assert torch.equal(model(x), output)
    assert_same_with_gradients(output, truth, [x, *model.parameters()])


def test_second_derivatives_pass_through_a_fused_step(always_fourier):
    model, x = ComplexCNN((1, 16, 16), 3, hidden=[8]), torch.randn(2, 1, 16, 16, requires_grad=True)

    def slope(output):
        return torch.autograd.grad(output.square().sum(), x, create_graph=True)[0]

    assert_same_with_gradients(slope(model(x)), slope(model.layers(x)), list(model.parameters()))


def test_hooks_and_changed_layers_are_honoured(always_fourier):
    model, x = ComplexCNN((1, 16, 16), 3), torch.randn(2, 1, 16, 16)
    shifted = copy.deepcopy(model)
    shifted.layers[2] = nn.MaxPool2d(3, 2, 1)
    torch.testing.assert_close(shifted(x), shifted.layers(x))
    seen = []
    model.layers[1].register_forward_hook(lambda _, __, output: seen.append(output.shape))
    model(x)
    assert seen == [(2, 10, 12, 12)]
