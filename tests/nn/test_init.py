from functools import partial

import pytest
import torch
from scipy import stats
from torch.testing import assert_close

from argand import InputError, nn
from argand.nn import init

RULES = [
    (init.kaiming_normal_, lambda fan_in, fan_out: 2 / fan_in),
    (init.kaiming_uniform_, lambda fan_in, fan_out: 2 / fan_in),
    (partial(init.kaiming_normal_, mode="fan_out", nonlinearity="linear"), lambda _, out: 1 / out),
    (init.xavier_normal_, lambda *fans: 2 / sum(fans)),
    (partial(init.xavier_uniform_, gain=3), lambda *fans: 18 / sum(fans)),
    (init.rayleigh_, lambda fan_in, fan_out: 2 / fan_in),
    (partial(init.rayleigh_, criterion="glorot"), lambda *fans: 2 / sum(fans)),
    (init.unitary_, lambda fan_in, fan_out: 1 / fan_in),
]


@pytest.mark.parametrize(("fill", "variance"), RULES)
@pytest.mark.parametrize(
    ("build", "fans"),
    [(lambda: nn.Linear(512, 128), (512, 128)), (lambda: nn.Conv2d(64, 96, 3), (576, 864))],
)
def test_variance_and_seeding(build, fans, fill, variance):
    first, second = build(), build()
    for layer in (first, second):
        torch.manual_seed(3)
        fill(layer.weight)
    w = first.weight.detach() / variance(*fans) ** 0.5
    assert torch.equal(first.weight, second.weight)
    assert w.abs().square().mean().item() == pytest.approx(1, rel=0.02)
    assert w.mean().abs() < 0.02 and w.square().mean().abs() < 0.02  # centred and circular


def test_rayleigh_has_that_modulus_and_a_uniform_phase():
    w = init.rayleigh_(torch.empty(100, 100, dtype=torch.complex128)).flatten()
    assert stats.kstest(w.abs(), stats.rayleigh(scale=0.1).cdf).pvalue > 1e-3
    assert stats.kstest(w.angle() / torch.pi, stats.uniform(-1, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("shape", [(4, 4), (3, 7), (7, 3), (5, 2, 3, 3)])
def test_unitary_has_equal_singular_values(shape):
    values = torch.linalg.svdvals(
        init.unitary_(torch.empty(shape, dtype=torch.complex128), 2).flatten(1)
    )
    assert_close(values, torch.full_like(values, 2))


def test_unitary_favours_no_phase():
    corners = [init.unitary_(torch.empty(2, 2, dtype=torch.complex64))[0, 0] for _ in range(300)]
    assert torch.stack(corners).mean().abs() < 0.12


def test_the_real_parts_are_refused_since_their_fans_are_wrong():
    with pytest.raises(InputError, match="complex tensor"):
        init.kaiming_normal_(nn.Linear(3, 2).weight_parts)
