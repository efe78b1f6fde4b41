import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from argand import InputError, nn
from tests.nn.checks import random

FORMULAS = {
    nn.L1Loss: np.abs,
    nn.MSELoss: lambda error: np.abs(error) ** 2,
    nn.L2Loss: lambda error: np.linalg.norm(error.reshape(len(error), -1), axis=1),
}
DTYPES = st.sampled_from([torch.complex128, torch.float64])


@pytest.mark.parametrize("kind", FORMULAS)
@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=3),
    DTYPES,
    DTYPES,
    st.sampled_from(["mean", "sum", "none"]),
)
def test_follows_its_formula(kind, shape, output_dtype, target_dtype, reduction):
    output, target = random(*shape, dtype=output_dtype), random(*shape, dtype=target_dtype)
    reduce = {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction]
    expected = reduce(FORMULAS[kind](output.numpy() - target.numpy()))
    np.testing.assert_allclose(
        kind(reduction=reduction)(output, target).numpy(), expected, strict=True
    )


@pytest.mark.parametrize("kind", FORMULAS)
def test_a_perfect_fit_has_a_gradient_of_zero(kind):
    z = random(3, 2).requires_grad_()
    kind()(z, z.detach()).backward()
    assert (z.grad == 0).all()


@pytest.mark.parametrize("kind", FORMULAS)
def test_shapes_that_would_broadcast_are_refused(kind):
    with pytest.raises(InputError, match="one shape"):
        kind()(random(3, 1), random(3))
