import pytest
import torch
from hypothesis import given, settings
from torch.autograd import gradcheck, gradgradcheck
from torch.func import functional_call

from argand import nn
from argand.errors import InputError
from argand.nn.conv import direct
from tests.nn.conv.cases import assert_same_with_gradients, convolutions, naive


@settings(max_examples=100)
@given(convolutions())
def test_equals_the_sum_over_taps(case):
    layer, x = case
    inputs = [x.requires_grad_(), *layer.parameters()]
    output = layer(x)
    assert output.dtype == torch.complex64 and output.is_contiguous()
    assert_same_with_gradients(output, naive(layer, x), inputs)


@pytest.mark.parametrize("algorithm", [direct.interleaved, direct.three_products])
@given(case=convolutions())
def test_each_direct_algorithm_equals_the_sum_over_taps(algorithm, case):
    layer, x = case
    x = x.to(torch.complex64).requires_grad_()
    batch, geometry = layer.prepare(x)
    output = algorithm(batch, layer.weight_parts, layer.bias_parts, geometry)
    assert_same_with_gradients(output, naive(layer, x), [x, *layer.parameters()])


@settings(max_examples=12)
@given(convolutions(channels=2, samples=2, room=0))
def test_first_and_second_derivatives(case):
    layer, x = case
    names, parameters = zip(*layer.double().named_parameters(), strict=True)
    x = x.to(torch.promote_types(x.dtype, torch.float64)).requires_grad_()

    def call(x, *parameters):
        return functional_call(layer, dict(zip(names, parameters, strict=True)), x)

    assert gradcheck(call, (x, *parameters), fast_mode=True)
    assert gradgradcheck(call, (x, *parameters), fast_mode=True)


@given(convolutions())
def test_any_form_of_the_same_input_gives_the_same_output(case):
    layer, x = case
    output = layer(x)
    torch.testing.assert_close(layer(x[0]), output[0])
    torch.testing.assert_close(layer(x.conj().resolve_conj().conj()), output)
    torch.testing.assert_close(layer(x.movedim(1, -1).contiguous().movedim(-1, 1)), output)
    torch.testing.assert_close(layer(x.real.long()), layer(x.real.trunc()))
    assert layer(x[:0]).shape == (0, *output.shape[1:])


@pytest.mark.parametrize("name", ["Conv2d", "ConvTranspose2d"])
def test_matches_torch_in_arguments_shapes_and_first_weights(name):
    arguments = 4, 6, (3, 2), 2, 1
    torch.manual_seed(1)
    ours = getattr(nn, name)(*arguments, groups=2, dtype=torch.complex128)
    torch.manual_seed(1)
    theirs = getattr(torch.nn, name)(*arguments, groups=2, dtype=torch.complex128)
    x = torch.randn(2, 4, 7, 6, dtype=torch.complex128)
    assert repr(ours) == repr(theirs)
    torch.testing.assert_close(ours.weight_parts, torch.view_as_real(theirs.weight))
    torch.testing.assert_close(ours(x), theirs(x))


def test_output_size_picks_the_output_padding():
    layer, x = nn.ConvTranspose2d(2, 3, 3, stride=2), torch.randn(1, 2, 4, 4)
    output = layer(x, output_size=(1, 3, 10, 9))
    layer.output_padding = (1, 0)
    torch.testing.assert_close(output, layer(x))
    with pytest.raises(InputError, match=r"from \(9, 9\) to \(10, 10\)"):
        layer(x, output_size=(11, 9))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: nn.Conv1d(3, 4, 3, groups=2), "groups"),
        (lambda: nn.Conv2d(1, 1, (3, 3, 3)), "kernel_size"),
        (lambda: nn.Conv2d(1, 1, 3, stride=0), "stride"),
        (lambda: nn.Conv2d(1, 1, 3, stride=2, padding="same"), "stride of 1"),
        (lambda: nn.Conv2d(1, 1, 3, padding="full"), "padding"),
        (lambda: nn.ConvTranspose1d(1, 1, 3, padding_mode="reflect"), "padding_mode"),
        (lambda: nn.ConvTranspose1d(1, 1, 3, output_padding=1), "output_padding"),
        (lambda: nn.Conv2d(3, 1, 3)(torch.ones(1, 2, 8, 8)), r"\(N, 3, H, W\)"),
        (lambda: nn.Conv1d(1, 1, 9)(torch.ones(1, 1, 8)), "too small"),
        (lambda: nn.Linear(3, 1)(torch.ones(2, 4)), r"\(\*, 3\)"),
    ],
)
def test_mistakes_name_their_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@given(convolutions())
def test_cuda_equals_the_sum_over_taps(case):
    layer, x = case
    layer.double().cuda()
    x = x.to("cuda", torch.promote_types(x.dtype, torch.float64)).requires_grad_()
    assert_same_with_gradients(layer(x), naive(layer, x), [x, *layer.parameters()])


@pytest.mark.parametrize("dtype", [torch.complex64, torch.float32])
def test_meta_device_gives_shapes(dtype):
    layers = torch.nn.Sequential(nn.Conv1d(2, 3, 5, device="meta"), nn.Linear(6, 4, device="meta"))
    assert layers(torch.empty(7, 2, 10, dtype=dtype, device="meta")).shape == (7, 3, 4)
