import math

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import LinearOperator, eigsh
from torch.nn.utils import prune

import argand
from argand import InputError, operator_norm
from argand.norms import lanczos, linear_map
from argand.norms.banded import BandedGram
from argand.norms.symbol import survey
from tests.norms.cases import MODES, convolutions, dense_matrix, dense_norm

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def arpack_norm(layer, shape):
    """The norm from the layer's own forward and backward passes, for inputs too large to list."""
    layer = layer.double()
    dtype, size = layer.weight.dtype, math.prod(shape)

    def gram(vector):
        x = torch.tensor(vector).view(1, *shape, -1)
        x = (torch.view_as_complex(x) if dtype.is_complex else x[..., 0]).requires_grad_()
        (layer(x).abs().square().sum() / 2).backward()
        return (torch.view_as_real(x.grad) if dtype.is_complex else x.grad).numpy().ravel()

    size *= 1 + dtype.is_complex
    start = np.random.default_rng(0).normal(size=size)
    operator = LinearOperator((size, size), gram, dtype=float)
    return eigsh(operator, 1, which="LA", tol=1e-6, v0=start, ncv=40)[0][0] ** 0.5


def assert_brackets(norm, truth):
    assert truth * (1 - 1e-4) <= norm.lower <= truth * (1 + 1e-9)
    assert truth <= norm.upper <= 1.05 * norm.lower


@settings(max_examples=120)
@given(convolutions())
def test_norms_match_the_dense_matrix(case):
    layer, shape = case
    assume(math.prod(shape) <= 500)
    matrix = dense_matrix(layer, shape)
    norm = operator_norm(layer, shape)
    assert_brackets(norm, np.linalg.norm(matrix, 2))
    assert norm.norm_2_1 == pytest.approx(np.linalg.norm(matrix, axis=1).sum(), rel=1e-9)
    assert linear_map(layer, shape).shape == matrix.shape


@settings(max_examples=80)
@given(convolutions(longest=(150, 16, 3)), st.integers(1, 4))
def test_no_proof_accepts_a_level_below_the_norm(case, windows):
    layer, shape = case
    assume(math.prod(shape) <= 400)
    truth = dense_norm(layer, shape)
    assume(truth > 0)
    operator = linear_map(layer, shape).in_double()
    assert survey(operator).bound >= truth * (1 - 1e-12)
    gram = BandedGram(operator, windows)
    assert not gram.proves(truth * (1 - 1e-7))
    assert gram.proves(truth * (1 + 1e-7)) or not gram.is_exact


@pytest.mark.parametrize(
    ("channels", "size"), [((1, 10), 28), ((3, 10), 32), ((10, 20), 12), ((10, 20), 14)]
)
@pytest.mark.parametrize("smoothness", [0, 0.1])
def test_the_papers_layers(channels, size, smoothness):
    layer = argand.nn.Conv2d(*channels, 5, bias=False)
    with torch.no_grad():
        layer.weight.add_(smoothness)
    shape = (channels[0], size, size)
    assert_brackets(operator_norm(layer, shape), arpack_norm(layer, shape))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("taps", "stride", "dilation", "size"),
    [(3, 1, 1, 48), (7, 1, 1, 32), (5, 2, 1, 33), (3, 1, 4, 32), (3, 1, 12, 33), (4, 3, 2, 40)],
)
def test_upper_is_within_five_percent_from_32_pixels_up(mode, taps, stride, dilation, size):
    padding = dilation * (taps - 1) // 2
    layer = torch.nn.Conv2d(2, 3, taps, stride, padding, dilation, bias=False, padding_mode=mode)
    shape = (2, size, size)
    assert_brackets(operator_norm(layer, shape), arpack_norm(layer, shape))


@pytest.mark.parametrize("size", [100, 500_000])
def test_a_long_moving_sum_has_its_closed_form(size):
    layer = torch.nn.Conv1d(1, 1, 3, padding=1)
    torch.nn.init.ones_(layer.weight)
    assert_brackets(operator_norm(layer, (1, size)), 1 + 2 * math.cos(math.pi / (size + 1)))


def test_a_large_image_comes_close_to_the_peak_of_the_response():
    layer = argand.nn.Conv2d(2, 2, 3, padding=1)
    response = np.fft.fft2(layer.weight.detach().numpy().astype(complex), (300, 300))
    peak = np.linalg.norm(response.transpose(2, 3, 0, 1), 2, axis=(2, 3)).max()
    assert operator_norm(layer, (2, 400, 400)).lower == pytest.approx(peak, rel=1e-4)


def test_a_basis_that_does_not_fit_in_memory_is_made_again(monkeypatch):
    layer, shape = argand.nn.Conv1d(2, 3, 5), (2, 20)
    monkeypatch.setattr(lanczos, "_BASIS_BYTES", 500)
    assert_brackets(operator_norm(layer, shape), dense_norm(layer, shape))


@pytest.mark.parametrize("library", [argand.nn, torch.nn])
@pytest.mark.parametrize("features", [(1, 1), (7, 3), (90, 200)])
def test_a_linear_layer_on_each_step_of_a_sequence(library, features):
    layer, shape = library.Linear(*features), (2, features[0])
    matrix, norm = dense_matrix(layer, shape), operator_norm(layer, shape)
    assert_brackets(norm, np.linalg.norm(matrix, 2))
    assert norm.upper <= norm.lower * (1 + 1e-5)
    assert norm.norm_2_1 == pytest.approx(np.linalg.norm(matrix, axis=1).sum())


def test_the_imaginary_part_counts():
    assert operator_norm(torch.tensor([[1, 1j], [0, 0]])).upper == pytest.approx(2**0.5, rel=1e-5)
    layer = torch.nn.Conv1d(1, 1, 2, padding="same", padding_mode="circular", dtype=torch.cfloat)
    layer.weight.data = torch.tensor([[[1, 1j]]])  # its peak is in one half of the spectrum alone
    assert_brackets(operator_norm(layer, (1, 16)), 2 + 1e-15)


@pytest.mark.parametrize("scale", [0.0, 1e-200, 1e200])
def test_extreme_weights(scale):
    layer = torch.nn.Conv2d(2, 2, 3, dtype=torch.float64)
    truth = dense_norm(layer, (2, 6, 6))
    layer.weight.data *= scale
    assert_brackets(operator_norm(layer, (2, 6, 6)), scale * truth)


def test_it_is_deterministic_and_leaves_the_random_state_alone():
    layer = argand.nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect")
    state = torch.get_rng_state()
    first = operator_norm(layer, (3, 9, 9))
    assert torch.equal(state, torch.get_rng_state())
    torch.manual_seed(1)
    with torch.inference_mode(), torch.autocast("cpu"):
        assert operator_norm(layer, (3, 9, 9)) == first


class Doubled(torch.nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    ("layer", "shape", "message"),
    [
        (torch.nn.ReLU(), (3,), "got ReLU"),
        (Doubled(3, 3), (3,), "got Doubled"),
        (torch.nn.Linear(3, 3), (4,), "3 input features"),
        (torch.nn.Conv2d(3, 3, 3), (8, 3, 8, 8), "no batch axis"),
        (torch.nn.Conv2d(3, 3, 3), None, "3 channels"),
        (torch.nn.Conv2d(3, 3, 5), (3, 4, 8), "too small"),
        (torch.nn.Conv1d(1, 1, 3, padding=4, padding_mode="reflect"), (1, 4), "too small"),
        (torch.full((2, 2), math.nan), None, "NaN"),
    ],
)
def test_bad_input_is_named(layer, shape, message):
    with pytest.raises(InputError, match=message):
        operator_norm(layer, shape)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_layer_on_a_gpu():
    layer = argand.nn.Conv2d(3, 4, 3)
    assert operator_norm(layer, (3, 9, 9)) == operator_norm(layer.cuda(), (3, 9, 9))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "wrap",
    [
        torch.nn.utils.weight_norm,
        torch.nn.utils.spectral_norm,
        lambda layer: prune.l1_unstructured(layer, "weight", 0.5),
    ],
)
def test_a_weight_that_a_hook_computes_is_not_read_stale(wrap):
    layer = wrap(torch.nn.Linear(5, 4, bias=False))
    with torch.no_grad():
        for parameter in layer.parameters():  # as an optimiser's step does
            parameter.mul_(3)
    before = {name: tensor.clone() for name, tensor in layer.state_dict().items()}
    norm = operator_norm(layer)
    assert layer.training and all(map(torch.equal, before.values(), layer.state_dict().values()))
    truth = np.linalg.norm(layer.eval()(torch.eye(5)).detach(), 2)
    assert norm.lower == pytest.approx(truth, rel=1e-4) and truth <= norm.upper


def test_a_subclass_that_convolves_in_its_own_way_is_refused():
    class Amplified(torch.nn.Conv1d):
        def _conv_forward(self, input, weight, bias):
            return super()._conv_forward(input, 10 * weight, bias)

    with pytest.raises(InputError, match="got Amplified"):
        operator_norm(Amplified(1, 1, 3), (1, 8))


def test_numpy_shapes_are_taken_and_other_objects_named():
    conv, dense = torch.nn.Conv1d(2, 3, 3), torch.nn.Linear(3, 2)
    assert operator_norm(conv, np.array([2, 8])) == operator_norm(conv, (2, 8))
    assert operator_norm(dense, np.int64(3)) == operator_norm(dense)
    with pytest.raises(InputError, match="got ndarray"):
        operator_norm(np.eye(3))


def test_spectral_norm_counts_every_tap_under_a_long_stride():
    layer = torch.nn.Conv1d(1, 1, 3, stride=8, padding=1)
    layer.weight.data = torch.tensor([[[10.0, 1.0, 1.0]]])
    assert 0.99 < np.linalg.norm(dense_matrix(argand.nn.spectral_norm(layer), (1, 32)), 2) <= 1


def test_a_parametrised_layer_is_measured_in_eval_mode_and_left_alone():
    layer = torch.nn.utils.parametrizations.spectral_norm(torch.nn.Linear(8, 8))
    layer.parametrizations.weight.original.data.normal_()
    expected = float(torch.linalg.matrix_norm(layer.eval().weight.detach(), 2))
    assert operator_norm(layer.train()).upper == pytest.approx(expected, rel=1e-4)
    assert all(part.training for part in layer.modules())
