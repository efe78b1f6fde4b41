import pytest
import torch
from torch.func import functional_call
from torch.nn import functional as F

from argand.models import CosCNet, CosNet
from argand.training import Recipe, train

NETWORKS = {
    "dense": lambda: (CosNet(3, 2, (4, 3, 2)), (3,)),
    "series": lambda: (CosCNet((2, 9), 2, (2, 3), 3, activation=False), (2, 9)),
    "images": lambda: (CosCNet((1, 5, 4), 2, (2, 2), 3, activation=False), (1, 5, 4)),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_reach_every_parameter(name):
    network, shape = NETWORKS[name]()
    weights = dict(network.double().named_parameters())
    x = torch.randn(2, *shape, dtype=torch.float64)

    def run(*values):
        return functional_call(network, dict(zip(weights, values, strict=True)), x)

    assert torch.autograd.gradcheck(run, tuple(weights.values()), fast_mode=True)


def test_folding_keeps_the_function():
    network = CosNet(5, 3, (8, 6, 4), complex_input=True, bias=True).double()
    x = torch.randn(9, 5, dtype=torch.complex128)
    folded = network.folded()
    assert len(folded.phase_layers) == 0
    torch.testing.assert_close(folded(x), network(x))


def test_cosnet_learns_a_rule_that_is_not_linear():
    x = torch.randn(600, 2)
    y = (x.prod(1) > 0).long()
    network = CosNet(2, 2, (32, 16))
    train(network, x[:400], y[:400], F.cross_entropy, Recipe(40, 50, learning_rate=0.03))
    assert (network(x[400:]).argmax(1) == y[400:]).float().mean() > 0.9


def test_coscnet_learns_the_pitch_of_a_shifted_tone():
    y = torch.arange(200) % 2
    x = torch.sin((0.5 + y[:, None, None]) * torch.arange(32) + 7 * torch.rand(200, 1, 1))
    network = CosCNet((1, 32), 2, (8, 8))
    train(network, x[:120], y[:120], F.cross_entropy, Recipe(15, 20, learning_rate=0.02))
    assert (network(x[120:]).argmax(1) == y[120:]).float().mean() > 0.95


def test_a_cast_to_a_complex_dtype_sets_the_precision():
    model, x = CosNet(3, 2, (4, 4)), torch.randn(5, 3)
    before = model(x).double()
    for part in (model.kernel_map, *model.phase_layers, model):
        part.to(torch.complex128)
    torch.testing.assert_close(model(x.double()), before, atol=1e-5, rtol=0)
