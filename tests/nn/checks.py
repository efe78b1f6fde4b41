"""What the tests of every layer share."""

import contextlib
import copy

import torch
from hypothesis import strategies as st
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

LAYOUTS = st.sampled_from(["contiguous", "channels-last", "reversed", "strided", "conjugate"])


def random(*shape, dtype=torch.complex128):
    return torch.randn(shape, dtype=dtype)


def laid_out(z, layout):
    """The same values, held another way."""
    if layout == "channels-last" and z.dim() > 2:
        return z.movedim(1, -1).contiguous().movedim(-1, 1)
    if layout == "reversed":
        axes = list(reversed(range(z.dim())))
        return z.permute(axes).contiguous().permute(axes)
    if layout == "strided":
        return torch.stack((z, z), dim=-1)[..., 1]
    return z.conj().resolve_conj().conj() if layout == "conjugate" else z


class _Watching(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


def route(name):
    """Kernels step aside while a mode watches, which leaves the definition that a GPU runs."""
    return _Watching() if name == "definition" else contextlib.nullcontext()


def randomised(layer):
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return layer


def assert_matches(layer, reference, z, layout="contiguous"):
    """Values and gradients equal `reference(z)`, by both routes and in both precisions."""
    z = z.detach().requires_grad_()
    expected = reference(z)
    grad = torch.randn_like(expected)
    expected_grads = torch.autograd.grad(expected, [z, *layer.parameters()], grad)
    for name in ("kernel", "definition"):
        for dtype, tolerance in ((torch.complex128, 1e-8), (torch.complex64, 2e-3)):
            cast = copy.deepcopy(layer).to(dtype.to_real())
            x = laid_out(z.detach().to(dtype), layout).requires_grad_()
            with route(name):
                result = cast(x)
            assert result.dtype == (dtype if expected.is_complex() else dtype.to_real())
            seed = laid_out(grad.to(result.dtype), layout)
            grads = torch.autograd.grad(result, [x, *cast.parameters()], seed)
            assert torch.equal(x, z.to(dtype)), "the input changed"
            for got, wanted in zip((result, *grads), (expected, *expected_grads), strict=True):
                size = max(wanted.detach().abs().max().item(), 1)
                assert_close(got, wanted, rtol=0, atol=tolerance * size, check_dtype=False)
