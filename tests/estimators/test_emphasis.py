import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from argand.estimators.emphasis import scale_emphasis
from argand.estimators.ridge import left_out_error

LABELS = torch.arange(60) % 3


def test_the_left_out_error_is_that_of_refitting():
    x = torch.randn(60, 20, dtype=torch.float64) + 2 * LABELS[:, None] * (torch.arange(20) < 3)
    y = np.eye(3)[LABELS]
    ridge = Ridge(0.1 * x.numpy().var(0).sum())
    outputs = cross_val_predict(ridge, x.numpy(), y, cv=LeaveOneOut())
    shortfalls = np.where(y == 1, 1 - outputs, outputs).clip(min=0)
    assert left_out_error(x, LABELS, 0.1) == pytest.approx((shortfalls**2).sum())


@pytest.mark.parametrize("telling", [1, 4, 20])
def test_the_scale_that_tells_the_classes_apart_weighs_most(telling):
    dilations = torch.tensor([20, 1, 4, 1, 20, 4])
    features = torch.randn(60, 6, 8)
    features[:, dilations == telling] += 4 * torch.eye(8)[LABELS, None]
    factors = scale_emphasis(features.flatten(1), LABELS, dilations).view(6, 8)
    assert factors[dilations == telling].min() > 3 * factors[dilations != telling].max()
    assert factors.min() > 0.2


def test_constant_features_weigh_alike():
    factors = scale_emphasis(torch.zeros(60, 24), LABELS, torch.arange(6))
    assert factors.isfinite().all() and factors.min() == factors.max()
