"""Against layers written from the formulas of complexPyTorch, with its names for the weights."""

import pytest
import torch
from torch.testing import assert_close

from argand import InputError, nn
from tests.nn.checks import random, randomised


class Pair(torch.nn.Module):
    """f(x) − g(y) + i·(f(y) + g(x)) for real layers f and g, each with its own bias."""

    def __init__(self, stem, kind, *arguments, **options):
        super().__init__()
        for part in "ri":
            self.add_module(f"{stem}_{part}", kind(*arguments, **options))

    def forward(self, z):
        f, g = self.children()
        return torch.complex(f(z.real) - g(z.imag), f(z.imag) + g(z.real))


class Whitening(torch.nn.Module):
    """Batch norm in evaluation. A row of three holds a symmetric matrix's rr, ii and ri."""

    def __init__(self, channels, affine=True):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.empty(channels, 3)) if affine else None
        self.bias = torch.nn.Parameter(torch.empty(channels, 2)) if affine else None
        self.register_buffer("running_mean", random(channels))
        self.register_buffer("running_covar", torch.rand(channels, 3) + torch.tensor([1, 2, -0.5]))
        self.register_buffer("num_batches_tracked", torch.tensor(7))

    def forward(self, z):
        def matrices(rows):
            return torch.stack(
                [
                    torch.tensor([[rr, ri], [ri, ii]], dtype=rows.dtype)
                    for rr, ii, ri in rows.tolist()
                ]
            )

        values, vectors = torch.linalg.eigh(matrices(self.running_covar))
        root = vectors @ (values + 1e-5).rsqrt().diag_embed() @ vectors.mT
        x = root @ torch.view_as_real(z.movedim(1, -1) - self.running_mean)[..., None]
        if self.weight is not None:
            x = matrices(self.weight) @ x + self.bias[..., None]
        return torch.complex(x[..., 0, 0], x[..., 1, 0]).movedim(-1, 1)


class EachPart(torch.nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.bn_r, self.bn_i = (torch.nn.BatchNorm2d(channels) for _ in range(2))

    def forward(self, z):
        return torch.complex(self.bn_r(z.real), self.bn_i(z.imag))


def test_outputs_agree():
    real = torch.nn
    pairs = [
        (Pair("conv", real.Conv2d, 2, 4, 3, groups=2), nn.Conv2d(2, 4, 3, groups=2)),
        (Whitening(4), nn.BatchNorm2d(4)),
        (Pair("conv_tran", real.ConvTranspose2d, 4, 3, 2), nn.ConvTranspose2d(4, 3, 2)),
        (EachPart(3), nn.Split(real.BatchNorm2d(3), real.BatchNorm2d(3))),
        (real.Flatten(), real.Flatten()),
        (Pair("fc", real.Linear, 27, 3), nn.Linear(27, 3)),
        (Whitening(3, affine=False), nn.BatchNorm1d(3, affine=False)),
        (nn.Abs(), nn.Abs()),
        (real.Linear(3, 2), real.Linear(3, 2)),
    ]
    old, new = (real.Sequential(*layers).double() for layers in zip(*pairs, strict=True))
    randomised(old)(random(5, 2, 4, 4))
    new.load_state_dict(nn.from_complexpytorch(old.state_dict()))
    z = random(5, 2, 4, 4)
    assert_close(new.eval()(z), old.eval()(z))


def test_a_layer_on_its_own_and_half_of_one():
    state = Pair("fc", torch.nn.Linear, 3, 2).state_dict()
    assert set(nn.from_complexpytorch(state)) == {"weight_parts", "bias_parts"}
    del state["fc_i.bias"]
    with pytest.raises(InputError, match=r"not 'fc_i\.bias'"):
        nn.from_complexpytorch(state)
