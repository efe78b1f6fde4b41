import copy
import math

import pytest
import torch
from hypothesis import assume, given
from torch.func import functional_call

import argand
from argand import InputError, operator_norm
from argand.nn import spectral_norm
from tests.norms.cases import convolutions, dense_norm

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


@given(convolutions())
def test_any_convolution_is_held_to_one_on_its_input_shape(case):
    layer, shape = case
    assume(math.prod(shape) <= 300 and dense_norm(layer, shape) > 0)
    assert 0.95 <= dense_norm(spectral_norm(layer, shape), shape) <= 1


@given(convolutions())
def test_with_no_shape_it_holds_or_asks_for_one(case):
    layer, shape = case
    assume(math.prod(shape) <= 300)
    try:
        spectral_norm(layer)
    except InputError as error:
        assert layer.padding_mode != "zeros" and "input_shape" in str(error)
    else:
        assert dense_norm(layer, shape) <= 1


@pytest.mark.parametrize("library", [argand.nn, torch.nn])
def test_a_constant_kernel_and_a_matrix_end_at_one(library):
    convolution, linear = library.Conv2d(1, 1, 3, padding=1), library.Linear(60, 50)
    torch.nn.init.ones_(convolution.weight)
    assert 0.98 <= operator_norm(spectral_norm(convolution), (1, 64, 64)).lower <= 1
    weight = spectral_norm(linear).weight.detach().cdouble()
    assert 0.9999 <= torch.linalg.matrix_norm(weight, 2) <= 1


def test_it_holds_at_every_step_of_training_that_pushes_against_it():
    layer, x = spectral_norm(argand.nn.Conv1d(2, 2, 3, padding=1)), torch.randn(4, 2, 12) * 1j
    optimizer, losses = torch.optim.SGD(layer.parameters(), 0.05), []
    for _ in range(15):
        optimizer.zero_grad()
        losses.append((layer(x) - 5 * x).abs().square().mean())
        losses[-1].backward()
        optimizer.step()
        assert dense_norm(layer, (2, 12)) <= 1
    assert losses[-1] < 0.8 * losses[0]
    restored = spectral_norm(argand.nn.Conv1d(2, 2, 3, padding=1))
    restored.load_state_dict(layer.state_dict())
    assert torch.equal(restored(x), copy.deepcopy(layer)(x))


@pytest.mark.parametrize(
    ("layer", "shape"), [(argand.nn.Linear(3, 2), (3,)), (argand.nn.Conv1d(2, 2, 2), (2, 4))]
)
def test_gradients(layer, shape):
    layer, x = spectral_norm(layer.double()), torch.randn(2, *shape, dtype=torch.cdouble)
    name = "parametrizations.weight_parts.original"
    weight = layer.get_parameter(name).detach().clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda w: functional_call(layer, {name: w}, (x,)), weight)


def test_a_zero_weight_stays_zero():
    layer = torch.nn.Conv1d(1, 1, 3, bias=False)
    torch.nn.init.zeros_(layer.weight)
    assert not spectral_norm(layer)(torch.ones(1, 1, 5)).any()


def test_what_it_cannot_hold_is_refused():
    with pytest.raises(InputError, match="normalised for one input"):
        spectral_norm(torch.nn.Conv1d(1, 1, 3), (1, 5))(torch.ones(1, 1, 50))
    for layer in (torch.nn.Embedding(3, 3), argand.nn.PhaseLinear(3, 3)):
        with pytest.raises(InputError, match=type(layer).__name__):
            spectral_norm(layer)
