"""`lipschitz` against searched pairs of inputs, rule by rule and in random networks."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn as real
from torch.nn import functional as F

from argand import InputError, analyze, models, nn
from benchmarks.resnet import ResNet18
from tests.analysis.pairs import Calling, steepest_slope

IMAGES, SIGNALS = torch.zeros(2, 2, 6, 6), torch.zeros(2, 2, 6, 6, dtype=torch.cfloat)


def shaken(module):
    """The module with every float moved off its initial value, as training would."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            noise = torch.rand_like(tensor)
            tensor.mul_(0.5 + noise).add_(0 if "var" in name else 0.2 * noise - 0.1)
    return module


def assert_bounds(module, x, tightness=0.0):
    bound, found = analyze(module, x).lipschitz, steepest_slope(module, x)
    assert tightness * bound <= found <= bound * (1 + 1e-8) < torch.inf


# Each with the share of its bound that the search must reach, so that no rule is idly loose.
REAL_FUNCTIONS = {
    "negation": (lambda x: (1 - x).flip(2).mT.contiguous().view(len(x), -1), 0.99),
    "scalars": (lambda x: 3 * x / 2 + 7, 0.99),
    "sum with itself": (lambda x: torch.add(x, x, alpha=2), 0.99),
    "broadcast sum": (lambda x: x + x.mean(1, keepdim=True), 0.99),
    "stack": (lambda x: torch.stack([x, 2 * x], 1), 0.99),
    "halves": (lambda x: torch.cat([x[:, 1:].tanh(), x[:, :1]], 1), 0.99),
    "overlapping slices": (lambda x: torch.cat([x[..., :4], x[..., 2:]], 1), 0.99),
    "sum of halves": (lambda x: sum(x.chunk(2, 1)), 0.99),
    "maximum": (lambda x: torch.maximum(x, -x), 0.7),
    "repeated index": (lambda x: x[:, [0, 0, 0, 1]], 0.99),
    "reflection": (lambda x: F.pad(x, (2, 2, 1, 1), "reflect"), 0.9),
    "constant padding": (lambda x: F.pad(x, (1, 1), value=5), 0.99),
    "bilinear": (lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), 0.9),
    "average pool": (lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), 0.6),
    "adaptive average": (lambda x: F.adaptive_avg_pool2d(x, 4), 0.7),
    "max pool": (lambda x: F.max_pool2d(x, 3, 2, 1), 0.9),
    "dilated max pool": (lambda x: F.max_pool2d(x, 2, 2, dilation=2), 0.8),
    "adaptive max": (lambda x: F.adaptive_max_pool2d(x, 4), 0.8),
    "reductions": (lambda x: x.sum(1).max(1).values.norm(dim=1), 0.9),
    "softmax": (lambda x: x.softmax(1), 0.99),
    "log softmax": (lambda x: x.log_softmax(3), 0.9),
    "layer norm": (lambda x: F.layer_norm(x, (6,), eps=0.1), 0.99),
    "Fourier": (lambda x: torch.fft.fft2(x), 0.99),
    "real Fourier": (lambda x: torch.fft.irfft(torch.fft.rfft(x)), 0.4),
    "phasor": (lambda x: torch.exp(2j * x), 0.99),
    "parts": (lambda x: x.cos() + 1j * x.sin(), 0.7),
}
ACTIVATIONS = [
    *(F.celu, F.gelu, F.hardsigmoid, F.hardswish, F.hardtanh, F.logsigmoid, F.mish, F.relu6),
    *(F.selu, F.silu, F.softplus, F.softshrink, F.softsign, F.tanhshrink, torch.asinh),
    *(torch.atan, torch.erf, torch.sigmoid, real.LeakyReLU(-3), real.ELU(2), real.GELU("tanh")),
]
REAL_LAYERS = [
    real.BatchNorm2d(2),
    real.InstanceNorm2d(2, affine=True),
    real.InstanceNorm2d(2, track_running_stats=True),
    real.GroupNorm(1, 2),
    real.RMSNorm(6, eps=0.1),
    real.PReLU(2, init=2.0),
    real.Dropout2d(),
    real.Conv2d(2, 4, 3, 2, 2, 2, groups=2),
    real.Conv2d(2, 3, 3, padding=1, padding_mode="replicate"),
    real.ConvTranspose2d(2, 3, 3, 2, 1, 1, dilation=2),
    Calling(lambda x, w: x @ w, torch.randn(6, 3)),
    Calling(lambda x, w: w @ x, torch.randn(3, 6)),
    Calling(lambda x, w: torch.einsum("ncij,dci->ndij", x, w), torch.randn(3, 2, 6)),
    Calling(lambda x, a, b: (x[:, :1] - a) / b, torch.randn(6), torch.rand(2, 1, 1) + 0.5),
    Calling(lambda x, w: F.conv1d(x.flatten(0, 1), w).view(len(x), -1), torch.randn(2, 6, 3)),
]
COMPLEX_LAYERS = [
    *(nn.Abs(), nn.AmplitudeTanh(), nn.CReLU(), nn.Cardioid(), nn.SplitTanh(), nn.Dropout()),
    *(nn.ModReLU(2, init=-0.5), nn.Split(F.gelu, torch.sin), nn.AmplitudePhase(F.silu)),
    *(nn.SplitMaxPool2d(3, 2), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(4), nn.Upsample(9)),
    *(nn.BatchNorm2d(2), nn.GroupNorm(1, 2), nn.LayerNorm(6), nn.RMSNorm(6, eps=0.1)),
    *(nn.Linear(6, 3), nn.Conv2d(2, 3, 3, padding=1, padding_mode="reflect")),
    *(nn.ConvTranspose2d(2, 3, 3, 2), nn.PhaseLinear(6, 3), nn.PhaseConv2d(2, 3, 3)),
    nn.SpectralKernelConv2d(2, 1, 3, complex_input=True),
    Calling(lambda z: torch.complex(F.relu(z.real), F.relu(z.imag))),
    Calling(lambda z: z.real.tanh() + 1j * z.imag.tanh()),
]


@pytest.mark.parametrize("name", REAL_FUNCTIONS)
def test_functions(name):
    function, tightness = REAL_FUNCTIONS[name]
    assert_bounds(Calling(function), IMAGES, tightness)


@pytest.mark.parametrize("function", ACTIVATIONS, ids=lambda f: getattr(f, "__name__", repr(f)))
def test_activations_against_their_slope_on_a_fine_grid(function):
    x = torch.linspace(-12, 12, 24001, dtype=torch.double)
    slope = float((function(x).diff() / x.diff()).abs().max())
    assert slope * (1 - 1e-9) <= analyze(Calling(function), IMAGES).lipschitz <= 1.002 * slope


@pytest.mark.parametrize("layer", REAL_LAYERS, ids=lambda layer: type(layer).__name__)
def test_real_layers(layer):
    assert_bounds(shaken(layer), IMAGES, tightness=0.4)


@pytest.mark.parametrize("layer", COMPLEX_LAYERS, ids=lambda layer: type(layer).__name__)
def test_complex_layers(layer):
    assert_bounds(shaken(layer), SIGNALS, tightness=0.7 if "Norm" not in repr(layer) else 0.4)


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda: models.ComplexCNN((1, 16, 16), 3, hidden=[8], pooling="split"), (1, 16, 16)),
        (lambda: models.ComplexMLP(5, 2, hidden=[6], activation="cardioid"), (5,)),
        (lambda: models.CosNet(5, 2, (8, 4), bias=True), (5,)),
        (lambda: models.CosCNet((2, 20), 3, (4, 4)), (2, 20)),
        (lambda: models.DSKN(5, 2, (8, 4)), (5,)),
        (lambda: models.ASKL(5, 2, 8), (5,)),
        (lambda: models.DCN(5, 2, (8, 4)), (5,)),
        (lambda: ResNet18(classes=3, width=2), (3, 32, 32)),
    ],
)
def test_networks(build, shape):
    assert_bounds(shaken(build()), torch.zeros(1, *shape))


@st.composite
def networks(draw, depth=3):
    """Complex series to complex series of the same shape, with branches within branches."""
    kinds = ["filter", "activation", "norm"] + ["chain", "residual", "branches"] * 2 * bool(depth)
    kind = draw(st.sampled_from(kinds))
    if kind == "filter":
        mode = draw(st.sampled_from(["zeros", "reflect", "circular"]))
        return nn.Conv1d(2, 2, 3, padding=1, padding_mode=mode)
    if kind in ("activation", "norm"):
        activations = st.sampled_from([nn.CReLU, nn.Cardioid, nn.AmplitudeTanh])
        return nn.BatchNorm1d(2) if kind == "norm" else draw(activations)()
    f, g = draw(networks(depth - 1)), draw(networks(depth - 1))
    if kind == "branches":
        return Calling(lambda z, f, g: F.avg_pool1d(torch.cat([f(z), g(z)], 2).real, 2) + 0j, f, g)
    return real.Sequential(f, g) if kind == "chain" else Calling(lambda z, f, g: g(z - f(z)), f, g)


@given(networks())
def test_random_graphs(network):
    assert_bounds(shaken(network), torch.zeros(1, 2, 5, dtype=torch.cfloat))


def test_complex_counts_the_copies_that_broadcasting_makes():
    module = Calling(lambda x: torch.complex(x[:, :1], x[:, 1:]))
    assert_bounds(module, torch.zeros(1, 101), tightness=0.9)


def test_broadcasting_within_a_loop_over_the_rows():
    module = Calling(lambda x: torch.stack([row + row.mean() for row in x]))
    assert_bounds(module, torch.zeros(1, 50), tightness=0.9)


def test_a_mean_over_the_whole_batch_is_refused_even_on_large_rows():
    with pytest.raises(InputError, match="from that row alone"):
        analyze(Calling(lambda x: x + x.mean()), torch.randn(1, 3, 224, 224))


def test_an_amplitude_function_that_mixes_entries_has_no_constant():
    layer = nn.AmplitudePhase(lambda moduli: moduli.flip(-1))
    near = torch.tensor([[1e-6 + 0j, 1], [-1e-6, 1]])
    assert layer(near).diff(dim=0).norm() > 1
    with pytest.raises(InputError, match="'flip' in its amplitude function"):
        analyze(layer, near)


def test_dropout_that_the_module_keeps_switched_on_is_refused():
    module = Calling(lambda z, dropout: dropout.train()(z), nn.Dropout(0.5))
    with pytest.raises(InputError, match="in training mode"):
        analyze(module, SIGNALS)


def test_arguments_named_out_of_order():
    assert_bounds(Calling(lambda x: torch.add(other=2 * x, input=x, alpha=5)), IMAGES, 0.99)
    weight = torch.randn(6, 3)
    (layer,) = analyze(Calling(lambda x, w: torch.matmul(other=w, input=x), weight), IMAGES).layers
    assert layer.norm_2_1 == pytest.approx(12 * float(weight.norm(dim=0).sum()))


@pytest.mark.filterwarnings("ignore:This overload")
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.add(5, x),
        lambda x: torch.add(torch.ones(6), 5, x),
        lambda x: F.elu_(x.clone(), 1.0, 5.0),
    ],
)
def test_a_factor_in_a_rare_form_of_a_call_is_not_overlooked(function):
    with pytest.raises(InputError, match="no Lipschitz constant"):
        analyze(Calling(function), IMAGES)
