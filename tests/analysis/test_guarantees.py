import math

import numpy as np
import pytest
import torch
from torch import nn as real

import argand
from argand import InputError, analyze, bounds, models, nn
from argand.analysis import error_bounds, loss_bounds
from tests.analysis.pairs import Calling


def sample(n=50, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, 4)).astype(np.float32)
    return X, (X[:, 0] > 0).astype(int)


def bounds_of(net, X, y, **options):
    return error_bounds(analyze(net, X), X, net.eval()(torch.tensor(X)), y, **options)


def test_a_chain_gives_the_formulas_its_true_norms_biases_and_width():
    net = real.Sequential(real.Linear(4, 6), real.Sigmoid(), real.Linear(6, 2))
    (X, y), (first, last) = sample(), (net[0], net[2])
    norms = [
        (float(torch.linalg.matrix_norm(a, 2)), float(a.norm(dim=1).sum()))
        for a in (first.weight.detach(), last.weight.detach())
    ]
    # The sigmoid is ½ at 0, which the last layer's bias takes in.
    biases = first.bias.norm().item(), last.bias.norm().item() + norms[1][0] * math.sqrt(6) / 2
    layers = [
        bounds.LayerNorms(*norms[0], 0.25, biases[0]),
        bounds.LayerNorms(*norms[1], 1, biases[1]),
    ]
    outputs = net(torch.tensor(X)).detach().numpy()
    losses = np.linalg.norm(outputs - X[:, :2], axis=1)
    network = bounds.Network(layers, 6, float(np.linalg.norm(X)), len(X))
    certified, printed, _ = loss_bounds(analyze(net, X), X, outputs, X[:, :2], 3.0)
    assert certified.value == pytest.approx(bounds.regression_bound(network, losses, 3.0).value)
    expected = bounds.published.iid_bound(network, np.minimum(losses, 3).mean(), 3.0)
    assert printed.value == pytest.approx(expected.value, rel=1e-4)
    margins = np.where(y, 1, -1) * (outputs[:, 1] - outputs[:, 0])
    expected = bounds.margin_bound(network, margins, 2)
    assert bounds_of(net, X, y)[0].value == pytest.approx(expected.value, rel=1e-4)


def test_a_fitted_scaler_is_a_layer_of_the_class():
    center, scale = torch.tensor([0.0, 3, 0, 4]), torch.tensor([1, 0.5, 2, 1])
    net = Calling(lambda x, c, s, f: f((x - c) / s), center, scale, real.Linear(4, 2))
    scaler, _ = analyze(net, sample()[0]).certified.layers
    assert (scaler.spectral, scaler.rows) == pytest.approx((2, 4.5), rel=1e-5)
    assert scaler.bias >= (center / scale).norm()


def test_random_labels_that_a_network_has_learned_by_heart_earn_no_certificate():
    net, (X, _) = real.Sequential(real.Linear(4, 200), real.Tanh(), real.Linear(200, 2)), sample(20)
    y = np.random.default_rng(1).integers(2, size=20)
    features, signs = net[:2](torch.tensor(X)).detach(), torch.eye(2)[y] - 0.5
    net[2].weight.data, net[2].bias.data = (features.pinverse() @ signs).T, torch.zeros(2)
    assert (net(torch.tensor(X)).argmax(1).numpy() == y).all()
    assert bounds_of(net, X, y)[0].vacuous


@pytest.mark.parametrize(
    ("middle", "reason"),
    [
        (Calling(lambda z, f: z + f(z), nn.Linear(4, 4)), "chain"),
        (nn.ModReLU(init=-0.1), "fitted"),
        (nn.LayerNorm(4), "fitted"),
        (nn.ZReLU(), "discontinuous"),
    ],
)
def test_a_network_outside_the_theorem_gets_published_bounds_alone(middle, reason):
    net = real.Sequential(nn.Linear(4, 4), middle, nn.Abs(), real.Linear(4, 2))
    certified, *printed = bounds_of(net, *sample())
    assert certified.value is None and reason in certified.reason
    assert all(bound.kind == "as published" and bound.value < math.inf for bound in printed)


def test_rows_that_are_not_independent_or_whole_get_no_certificate():
    net, (X, y) = real.Linear(4, 2), sample()
    assert "copies" in bounds_of(net, np.tile(X, (2, 1)), np.tile(y, 2))[0].reason
    assert "groups" in bounds_of(net, X, y, groups=np.arange(50) // 5)[0].reason
    logits, X[0, 0] = net(torch.tensor(X)), np.nan
    assert all("gaps" in bound.reason for bound in error_bounds(analyze(net, X), X, logits, y))


def test_a_cosnet_gets_its_own_bounds():
    net, (X, y) = models.CosNet(4, 2, (8, 4)), sample()
    certified, *_, own = bounds_of(net, X, y, module=net)
    phi = analyze(net, X).certified.layers[0]
    assert certified.delta == 0.05
    assert (phi.lipschitz, phi.output_norm) == (0.25, 1)
    assert certified.value < math.inf and own.name.startswith("Xue") and own.value < math.inf


def test_a_fitted_dense_estimator_is_covered():
    X, y = sample(30)
    module = argand.CosNetClassifier(epochs=0, random_state=0).fit(X, y).module_
    assert all(bound.value < math.inf for bound in bounds_of(module, X, y, module=module))


def test_bad_samples():
    net, (X, y) = real.Linear(4, 2), sample()
    analysis, logits = analyze(net, X), np.zeros((50, 2))
    for arguments in [(X[:, :3], logits, y), (X, logits[1:], y), (X, logits, y + 1), (X, y, y)]:
        with pytest.raises(InputError):
            error_bounds(analysis, *arguments)
