import json

import pytest
import torch

from argand.errors import InputError
from argand.models import ComplexCNN, ComplexMLP
from argand.models.complex_networks import ACTIVATIONS, POOLINGS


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
