import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from argand import InputError, nn
from tests.nn.checks import LAYOUTS, assert_matches, random, randomised, route


def turned(amplitude, angle):
    return amplitude * torch.exp(1j * angle)


FORMULAS = {
    "CReLU": (nn.CReLU(), lambda z: z.real.relu() + 1j * z.imag.relu()),
    "SplitTanh": (nn.SplitTanh(), lambda z: z.real.tanh() + 1j * z.imag.tanh()),
    "Abs": (nn.Abs(), lambda z: (z * z.conj()).real.sqrt()),
    "ZReLU": (nn.ZReLU(), lambda z: z * ((z.angle() >= 0) & (z.angle() <= math.pi / 2))),
    "Cardioid": (nn.Cardioid(), lambda z: z * (1 + z.angle().cos()) / 2),
    "AmplitudeTanh": (nn.AmplitudeTanh(), lambda z: turned(z.abs().tanh(), z.angle())),
    "Split": (
        nn.Split(torch.sin, torch.nn.ELU(inplace=True)),
        lambda z: z.real.sin() + 1j * torch.nn.functional.elu(z.imag),
    ),
    "Split, one function": (
        nn.Split(torch.sigmoid),
        lambda z: z.real.sigmoid() + 1j * z.imag.sigmoid(),
    ),
    "AmplitudePhase": (
        nn.AmplitudePhase(torch.sigmoid),
        lambda z: turned(z.abs().sigmoid(), z.angle()),
    ),
    "AmplitudePhase, in place": (nn.AmplitudePhase(torch.nn.ReLU(inplace=True)), lambda z: z * 1),
    "AmplitudePhase, both": (
        nn.AmplitudePhase(torch.cos, torch.sin),
        lambda z: turned(z.abs().cos(), z.angle().sin()),
    ),
}
LAYERS = {name: layer for name, (layer, _) in FORMULAS.items()}
LAYERS |= {f"ModReLU({bias})": nn.ModReLU(init=bias) for bias in (-0.5, 0.0, 0.5)}
ROUTES = pytest.mark.parametrize("way", ["kernel", "definition"])


@pytest.mark.parametrize("name", FORMULAS)
@settings(max_examples=8)
@given(st.lists(st.integers(1, 4), max_size=4), LAYOUTS)
def test_follows_its_formula(name, shape, layout):
    assert_matches(*FORMULAS[name], random(*shape), layout)


@pytest.mark.parametrize("name", ["Abs", "Cardioid"])
def test_follows_its_formula_on_several_threads(name, two_threads):
    assert_matches(*FORMULAS[name], random(7, 3, 61, 59), "channels-last")


@given(st.lists(st.integers(1, 4), min_size=2, max_size=4), st.booleans(), LAYOUTS)
def test_modrelu_has_a_shared_bias_or_one_for_each_channel(shape, shared, layout):
    layer = randomised(nn.ModReLU(1 if shared else shape[1], dtype=torch.complex128))

    def reference(z):
        return turned((z.abs().movedim(1, -1) + layer.bias).relu().movedim(-1, 1), z.angle())

    assert_matches(layer, reference, random(*shape), layout)


def test_modrelu_names_the_channels_that_it_expects():
    with pytest.raises(InputError, match=r"\(N, 3, ...\)"):
        nn.ModReLU(3)(random(2, 1, 3))


@ROUTES
@pytest.mark.parametrize("name", LAYERS)
def test_values_and_gradients_are_finite_at_every_size(name, way):
    sizes = torch.tensor([0, 1e-44, 1e-38, 1e-31, 1e-30, 1e-25, 1e-20, 1e-10, 1, 1e20, 1e30])
    z = (sizes[:, None] * torch.tensor([1, 1j, -1, 0.6 - 0.8j])).repeat(200, 1).requires_grad_()
    with route(way):
        result = LAYERS[name](z)
    (grad,) = torch.autograd.grad(result, z, torch.randn_like(result))
    assert result.isfinite().all() and grad.isfinite().all()


@ROUTES
@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        (torch.complex64, 1e-20),
        (torch.complex64, 1e30),
        (torch.complex128, 1e-200),
        (torch.complex128, 1e200),
    ],
)
def test_the_phase_survives_extreme_sizes(dtype, size, way):
    unit = torch.tensor([0.6 - 0.8j], dtype=dtype)
    with route(way):
        result = nn.ModReLU(init=0.5)(unit * size)
    assert_close(result / (size + 0.5), unit)


@ROUTES
@pytest.mark.parametrize(
    ("layer", "slope"),
    [
        (nn.AmplitudeTanh(), 1),
        (nn.AmplitudePhase(torch.tanh), 1),
        (nn.ModReLU(), 1),
        (nn.ModReLU(init=-0.1), 0),
        (nn.Cardioid(), 0.5),
        (nn.ModReLU(init=0.1), 0),
    ],
)
def test_slope_at_zero(layer, slope, way):
    z, grad = (
        torch.zeros(3, dtype=torch.complex64, requires_grad=True),
        torch.tensor([1, 1j, 2 - 1j]),
    )
    with route(way):
        result = layer(z)
    assert (result == 0).all()
    assert_close(torch.autograd.grad(result, z, grad)[0], slope * grad)


@ROUTES
@pytest.mark.parametrize("name", LAYERS)
def test_nan_is_not_hidden(name, way):
    with route(way):
        assert (
            LAYERS[name](torch.tensor([complex(math.nan, 1), complex(1, math.nan)])).isnan().all()
        )


def test_zrelu_keeps_the_edges_of_its_quadrant():
    z = torch.tensor([2, 2j, -2, -2j])
    assert nn.ZReLU()(z).tolist() == [2, 2j, 0, 0]


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("before", [lambda: nn.Linear(3, 3), lambda: nn.BatchNorm1d(3)])
def test_backward_works_after_another_layer(before, name):
    first = before()
    LAYERS[name](first(random(8, 3, dtype=torch.complex64))).real.sum().backward()
    assert first.bias.grad.abs().sum() > 0
