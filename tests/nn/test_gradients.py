import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

from argand import nn
from tests.nn.catalogue import NAMES, catalogue
from tests.nn.checks import laid_out, random, randomised


def as_function(name, training=True):
    """The layer as a function of its input and parameters, and a point to call it at."""
    layer, shape = catalogue()[name]
    parameters = dict(randomised(layer.double().train(training)).named_parameters())

    def function(z, *values):
        torch.default_generator.manual_seed(1)  # the same dropout mask each time
        return torch.func.functional_call(layer, dict(zip(parameters, values, strict=True)), z)

    return function, (random(3, *shape).requires_grad_(), *parameters.values())


def test_the_catalogue_has_every_layer():
    classes = {name: getattr(nn, name) for name in nn.__all__ if name[0].isupper()}
    missing = {name for name, kind in classes.items() if not kind.__module__.endswith("spectral")}
    assert missing - set(NAMES) == {"ComplexModule"}


@pytest.mark.parametrize(
    ("name", "training"), [*((name, True) for name in NAMES), ("BatchNorm2d", False)]
)
def test_first_and_second_derivatives(name, training):
    function, inputs = as_function(name, training)
    assert gradcheck(function, inputs, fast_mode=True)
    with sdpa_kernel(SDPBackend.MATH):  # torch's fused attention has no second derivative
        assert gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("name", ["GroupNorm", "MaxPool1d", "AvgPool1d", "ModReLU", "Cardioid"])
def test_every_way_to_take_a_jacobian_agrees(name):
    function, (z, *parameters) = as_function(name)

    def real(parts):
        return torch.view_as_real(function(torch.view_as_complex(parts), *parameters))

    parts, jacobian = torch.view_as_real(z.detach()), torch.autograd.functional.jacobian
    expected = jacobian(real, parts)
    assert_close(jacobian(real, parts, create_graph=True), expected)
    assert_close(jacobian(real, parts, vectorize=True), expected)
    assert_close(torch.func.jacrev(real)(parts), expected)
    assert_close(torch.func.jacfwd(real)(parts), expected)


@pytest.mark.parametrize(
    "name", [name for name in NAMES if "Conv" not in name and "Loss" not in name]
)
def test_an_empty_batch_gives_an_empty_output(name):
    layer, shape = catalogue()[name]
    expected = layer(random(2, *shape, dtype=torch.complex64)).shape[1:]
    assert layer(random(0, *shape, dtype=torch.complex64)).shape == (0, *expected)
    assert all(buffer.isfinite().all() for buffer in layer.buffers())


@pytest.mark.parametrize("name", NAMES)
def test_real_input_is_complex_input_with_no_imaginary_part(name):
    function, (z, *parameters) = as_function(name)
    x = z.detach().real
    assert_close(function(x, *parameters) + 0j, function(x + 0j, *parameters) + 0j)


@pytest.mark.parametrize(
    "name",
    [
        *("BatchNorm2d", "GroupNorm", "MaxPool2d", "SplitMaxPool2d", "AvgPool2d", "Upsample"),
        *(
            "Dropout",
            "Dropout2d",
            "CReLU",
            "ModReLU",
            "ZReLU",
            "SplitTanh",
            "AmplitudeTanh",
            "Cardioid",
        ),
    ],
)
def test_channels_last_stays_so_in_both_directions(name):
    function, (z, *parameters) = as_function(name)
    z = laid_out(z, "channels-last")
    result = function(z, *parameters)
    (grad,) = torch.autograd.grad(result, z, torch.randn_like(result))
    assert result.stride(1) == grad.stride(1) == 1
    result += 1  # as a residual connection may do
