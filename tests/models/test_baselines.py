import json

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from argand.models import ASKL, DCN, DSKN, SRFF
from argand.training import Recipe, outputs, train


def arrays(module):
    return [value.numpy() for value in module.state_dict().values()]


@pytest.mark.parametrize(
    ("model", "layer"),
    [
        (lambda: SRFF(5, 3, (7, 4)), lambda u, b, d: np.sqrt(2 / d) * np.cos(u + b[0])),
        (
            lambda: DSKN(5, 3, (7, 4)),
            lambda u, b, d: (np.cos(u[:, :d] + b[0]) + np.cos(u[:, d:] + b[0])) / np.sqrt(2 * d),
        ),
        (
            lambda: ASKL(5, 3, 7),
            lambda u, b, d: (np.cos(u[:, :d] + b[0]) + np.cos(u[:, d:] + b[1])) / np.sqrt(2 * d),
        ),
    ],
)
def test_outputs_follow_the_formula(model, layer):
    model, x = model().double(), torch.randn(6, 5, dtype=torch.float64)
    *stack, weight, bias = arrays(model)
    h = x.numpy()
    for phase, frequencies in zip(stack[::2], stack[1::2], strict=True):
        h = layer(h @ frequencies.T, phase, phase.shape[1])
    np.testing.assert_allclose(model(x).detach(), h @ weight.T + bias)
    assert not any("phase" in name for name, _ in model.named_parameters())


def test_one_srff_layer_approximates_the_gaussian_kernel():
    x = torch.randn(4, 3)
    features = SRFF(3, 1, (40_000,), deviation=0.5).features(x).detach()
    kernel = torch.exp(-((0.5 * torch.cdist(x, x)) ** 2) / 2)
    torch.testing.assert_close(features @ features.T, kernel, atol=0.03, rtol=0)


def test_askl_penalty_is_the_trace_norm_plus_the_features_norm():
    model, x = ASKL(5, 3, 7, trace_weight=2, feature_weight=3), torch.randn(6, 5)
    trace = np.linalg.svd(model.readout.weight.detach(), compute_uv=False).sum()
    size = np.linalg.norm(model.features(x).detach())
    assert model.penalty(x).item() == pytest.approx(2 * trace + 3 * size, rel=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        lambda: SRFF(2, 2, (32, 16)),
        lambda: DSKN(2, 2, (32, 16)),
        lambda: ASKL(2, 2, 32),
        lambda: DCN(2, 2, (16, 8)),
        lambda: DCN(2, 2, (16, 8), activation="modrelu"),
    ],
)
def test_each_learns_a_disc_and_is_rebuilt_from_its_config(model):
    model, x = model(), torch.randn(600, 2)
    y = (x.norm(dim=1) < 1.18).long()
    train(model, x[:400], y[:400], cross_entropy, Recipe(25, 100, learning_rate=0.05))
    predicted = outputs(model, x[400:])
    assert (predicted.argmax(1) == y[400:]).float().mean() > 0.85

    rebuilt = type(model)(**json.loads(json.dumps(model.config)))
    rebuilt.load_state_dict(model.state_dict())
    assert torch.equal(outputs(rebuilt, x[400:]), predicted)


def test_an_unknown_activation_is_refused():
    with pytest.raises(ValueError, match="relu6"):
        DCN(2, 2, activation="relu6")
