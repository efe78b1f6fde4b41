import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from argand.estimators.ridge import fit_ridge


def problem(n, p, noise=1.0):
    x = torch.randn(n, p, dtype=torch.float64) + 3
    return x, x[:, :2] + noise * torch.randn(n, 2, dtype=torch.float64)


@pytest.mark.parametrize("n, p", [(30, 50), (50, 5), (700, 720), (1900, 12)])
def test_every_path_agrees_with_scikit_learn(n, p):
    x, y = problem(n, p)
    ridge = fit_ridge(x.__getitem__, y)
    x, y = x.numpy(), y.numpy()
    reference = Ridge(ridge.penalty * x.var(0).sum())
    np.testing.assert_allclose(ridge.weight, reference.fit(x, y).coef_, atol=1e-8)
    np.testing.assert_allclose(ridge.bias, reference.intercept_, atol=1e-7)
    for row, held_out in zip(ridge.rows[:2].tolist(), ridge.held_out, strict=False):
        reference.fit(np.delete(x, row, 0), np.delete(y, row, 0))
        np.testing.assert_allclose(held_out, reference.predict(x[[row]])[0], atol=1e-7)


def test_noise_raises_the_penalty():
    clean, noisy = (problem(80, 40, noise) for noise in (0.01, 5))
    assert fit_ridge(clean[0].__getitem__, clean[1]).penalty < 0.01
    assert fit_ridge(noisy[0].__getitem__, noisy[1]).penalty >= 1


def test_probabilities_are_near_the_true_ones():
    x = torch.randn(3000, 3)
    truth = torch.sigmoid(1.5 * x[:, 0])
    ridge = fit_ridge(x.__getitem__, torch.bernoulli(truth).long())
    fitted = (x @ ridge.weight.T + ridge.bias).softmax(1)[:, 1]
    assert (fitted - truth).abs().mean() < 0.04


def test_a_penalty_below_rounding_is_raised():
    x = torch.randn(700, 2).repeat(1, 400)
    ridge = fit_ridge(x.__getitem__, x[:, :1], penalties=[1e-12])
    assert (x @ ridge.weight.T + ridge.bias - x[:, :1]).abs().max() < 0.01
