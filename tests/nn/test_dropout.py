import pytest
import torch
from torch.testing import assert_close

from argand import InputError, nn
from tests.nn.checks import laid_out, random


@pytest.mark.parametrize("layout", ["contiguous", "channels-last", "conjugate"])
@pytest.mark.parametrize("p", [0.2, 0.5])
@pytest.mark.parametrize(
    ("kind", "shape", "drawn"),
    [
        (nn.Dropout, (20, 20, 20), 3),
        (nn.Dropout1d, (90, 90, 3), 2),
        (nn.Dropout1d, (8000, 3), 1),
        (nn.Dropout2d, (90, 90, 2, 2), 2),
        (nn.Dropout3d, (90, 90, 2, 1, 2), 2),
        (nn.Dropout3d, (8000, 2, 1, 2), 1),
    ],
)
def test_one_real_mask_keeps_the_mean(kind, shape, drawn, p, layout):
    z = laid_out(random(*shape), layout)
    gains = (kind(p)(z) / z).reshape(*shape[:drawn], -1)
    kept = gains[..., :1].abs() > 0
    assert_close(gains, (kept.double() / (1 - p) + 0j).expand_as(gains))
    assert gains.real.mean().item() == pytest.approx(1, abs=0.04)
    assert all(not torch.equal(*kept.split(1, axis)[:9:8]) for axis in range(drawn) if drawn > 1)


@pytest.mark.parametrize("kind", [nn.Dropout, nn.Dropout2d])
def test_the_ends_of_the_range_and_evaluation(kind):
    z = random(2, 3, 4, 4)
    assert torch.equal(kind(0)(z), z) and torch.equal(kind().eval()(z), z)
    assert (kind(1)(z) == 0).all()
    with pytest.raises(InputError, match="between 0 and 1"):
        kind(1.5)


def test_real_input_in_double_precision_is_scaled_in_double_precision():
    assert nn.Dropout(0.3)(torch.ones(50, dtype=torch.float64)).max().item() == 1 / (1 - 0.3)


def test_training_mode_traces_to_one_graph():
    layer = torch.compile(nn.Dropout(0.5), fullgraph=True, backend="eager")
    assert set(layer(torch.ones(50, dtype=torch.complex64)).tolist()) == {0, 2}
