import copy
import io

import pytest
import safetensors.torch
import torch
from torch.nn.utils import parametrize
from torch.testing import assert_close

from argand import InputError, nn
from tests.nn.checks import random


def weight():
    return random(2, 3, dtype=torch.complex64)


def assign_data(layer, value):
    layer.weight.data = value


def copy_in(layer, value):
    with torch.no_grad():
        layer.weight.copy_(value)


@pytest.mark.parametrize(
    "write",
    [
        lambda layer, value: setattr(layer, "weight", value),
        lambda layer, value: setattr(layer, "weight", torch.nn.Parameter(value)),
        lambda layer, value: layer.weight.data.copy_(value),
        lambda layer, value: layer.load_state_dict({"weight": value}),
        assign_data,
        copy_in,
    ],
)
def test_each_way_to_write_a_weight_takes_effect_even_for_a_lazy_conjugate(write):
    layer, value = nn.Linear(3, 2, bias=False), weight()
    write(layer, value.conj())
    fresh = nn.Linear(3, 2, bias=False)
    fresh.load_state_dict(safetensors.torch.load(safetensors.torch.save(layer.state_dict())))
    assert torch.equal(fresh.weight, torch.complex(value.real, -value.imag))
    assert layer.weight_parts.requires_grad


def test_assigning_a_tensor_keeps_the_parameter_that_an_optimiser_holds():
    layer = nn.Linear(3, 2)
    held = layer.weight_parts
    layer.weight = torch.ones(2, 3)
    assert layer.weight_parts is held and (layer.weight == 1).all()
    with pytest.raises(InputError, match=r"has shape \(2, 3\)"):
        layer.weight = torch.ones(3)


def test_weights_can_be_tied_and_a_bias_removed_and_added():
    first, second = nn.Linear(3, 2), nn.Linear(3, 2)
    second.weight, second.bias = first.weight, None
    assert list(second.parameters()) == [first.weight_parts] and second.bias is None
    second.bias = torch.tensor([1j, 2])
    assert second(torch.zeros(3)).tolist() == [1j, 2]


def test_gradients_read_as_torchs_complex_layer_gives_them():
    ours, theirs, z = nn.Linear(3, 2), torch.nn.Linear(3, 2, dtype=torch.complex64), weight()
    ours.load_state_dict(theirs.state_dict())
    assert_close(ours.weight, theirs.weight)
    for layer in (ours, theirs):
        layer(z).abs().sum().backward()
    assert_close((ours.weight.grad, ours.bias.grad), (theirs.weight.grad, theirs.bias.grad))
    ours.weight.grad = None
    assert ours.weight_parts.grad is None


def test_freezing_reaches_the_parameter():
    layer = nn.Linear(3, 2)
    layer.weight.requires_grad = False
    layer.bias.requires_grad_(False)
    assert not any(parameter.requires_grad for parameter in layer.parameters())
    layer.weight.requires_grad = True
    assert layer.weight_parts.requires_grad


def test_a_weight_copies_saves_and_computes_as_a_plain_tensor():
    layer, file = nn.Linear(3, 2), io.BytesIO()
    torch.save(layer.weight, file)
    for value in (
        torch.load(io.BytesIO(file.getvalue())),
        copy.deepcopy(layer.weight),
        layer.weight * 1,
    ):
        assert type(value) is torch.Tensor and torch.equal(value, layer.weight)


def test_a_parametrisation_of_the_parts_shows_in_the_weight():
    class Doubled(torch.nn.Module):
        def forward(self, parts):
            return 2 * parts

        def right_inverse(self, parts):
            return parts / 2

    layer, value = nn.Linear(3, 2), weight()
    parametrize.register_parametrization(layer, "weight_parts", Doubled())
    layer.weight = value
    assert_close(layer.double().weight, value.to(torch.complex128))


def test_a_gradient_hook_acts_as_on_torchs_complex_layer():
    ours, theirs, z = nn.Linear(3, 2), torch.nn.Linear(3, 2, dtype=torch.complex64), weight()
    ours.load_state_dict(theirs.state_dict())
    for layer in (ours, theirs):
        layer.weight.register_hook(lambda grad: grad * torch.tensor([1j, 0, 2]))
        layer.bias.register_hook(lambda grad: 0 * grad).remove()
        layer(z).abs().sum().backward()
    assert_close((ours.weight.grad, ours.bias.grad), (theirs.weight.grad, theirs.bias.grad))


def test_assigning_a_tensor_that_awaits_a_gradient_is_refused_and_changes_nothing():
    layer, generated = nn.Linear(3, 2), weight().requires_grad_() * 2
    before = layer.weight.detach().clone()
    with pytest.raises(InputError, match="no gradient would reach"):
        torch.func.functional_call(layer, {"weight": generated}, weight())
    assert torch.equal(layer.weight, before)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_functional_call_with_torchs_names_leaves_the_weights_as_they_were(mode):
    ours, theirs, z = nn.Linear(3, 2), torch.nn.Linear(3, 2, dtype=torch.complex64), weight()
    held, before = ours.weight_parts, ours(z).detach()
    with mode():
        assert_close(torch.func.functional_call(ours, theirs.state_dict(), z), theirs(z))
    assert ours.weight_parts is held and torch.equal(ours(z), before)
    ours(z).abs().sum().backward()
    assert held.grad.any()
