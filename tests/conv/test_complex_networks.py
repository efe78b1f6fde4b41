import copy
import json

import pytest
import torch

from argand import nn
from argand.errors import InputError
from argand.models import ComplexCNN, ComplexMLP
from argand.models.complex_networks import ACTIVATIONS, POOLINGS
from tests.conv.cases import assert_same_with_gradients


@pytest.mark.parametrize(
    ("build", "weights"),
    [
        (
            lambda: ComplexCNN((1, 28, 28), 10),
            [(10, 1, 5, 5), (20, 10, 5, 5), (500, 320), (10, 500)],
        ),
        (
            lambda: ComplexCNN((3, 64, 64), 200, stages=[[10], [20, 20]]),
            [(10, 3, 5, 5), (20, 10, 5, 5), (20, 20, 5, 5), (500, 2420), (200, 500)],
        ),
        (lambda: ComplexMLP(1000, 2), [(500, 1000), (200, 500), (2, 200)]),
    ],
)
def test_the_papers_architectures(build, weights):
    found = [layer.weight for layer in build().layers if hasattr(layer, "weight")]
    assert [weight.shape for weight in found] == weights
    assert [weight.is_complex() for weight in found] == [True] * (len(found) - 1) + [False]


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


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("pooling", POOLINGS)
def test_config_rebuilds_each_variant(activation, pooling):
    model = ComplexCNN((2, 24), 3, hidden=(8,), activation=activation, pooling=pooling)
    rebuilt = ComplexCNN(**json.loads(json.dumps(model.config)))
    rebuilt.load_state_dict(model.state_dict())
    x = torch.randn(4, 2, 24)
    assert torch.equal(rebuilt(x), model(x))


@pytest.mark.parametrize("kernel_size", [4, 5])
def test_any_length_works(kernel_size):
    for length in range(1, 20):
        model = ComplexCNN((1, length), 2, hidden=[4], kernel_size=kernel_size)
        assert model(torch.randn(3, 1, length)).shape == (3, 2)


def test_mistakes_name_their_cause():
    with pytest.raises(InputError, match="pooling must be one of modulus, split, average"):
        ComplexCNN((1, 8), 2, pooling="max")
    with pytest.raises(InputError, match="input_shape"):
        ComplexCNN((8,), 2)
