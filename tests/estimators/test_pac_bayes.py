import math

import numpy as np
import pytest
import torch
from scipy.special import rel_entr
from sklearn.base import clone
from torch.distributions import MultivariateNormal, kl_divergence

import argand
from argand import InputError, PacBayesClassifier
from argand.models import GaussianHead, TableFeatures, WaveletFeatures
from benchmarks.coverage import table, tones

rng = np.random.default_rng


def fit(X, y, features="coscnet", **options):
    return PacBayesClassifier(features, random_state=0).fit(X, y, **options)


def stripes(random, n):
    y = random.integers(3, size=n)
    rows, columns = np.mgrid[:25, :9]
    phase = np.stack([rows, columns, rows + columns])[y] * 1.5 + random.uniform(0, 7, (n, 1, 1))
    images = 128 + 60 * np.cos(phase) + random.uniform(-60, 60, phase.shape)
    return images[:, None].astype(np.uint8), np.array(["across", "down", "slant"])[y]


@pytest.fixture(scope="module")
def images():
    X, y = stripes(rng(0), 150)
    return fit(X, y), X, y


def random_head(shared):
    head = GaussianHead(TableFeatures(1), {}, width=5, classes=3, rank=2, shared=shared)
    head.mean.normal_()
    head.directions.normal_(std=0.3)  # not orthonormal: the divergence must not assume so
    head.variances.uniform_(0.2, 1.3)
    directions, shrink = head.directions.double(), 1 - head.variances.double()
    return head, (torch.eye(5) - directions.mT @ (shrink[..., None] * directions)).expand(3, 5, 5)


@pytest.mark.parametrize("shared", [False, True])
def test_the_head_matches_one_dense_gaussian(shared):
    head, covariances = random_head(shared)
    identity = torch.eye(15, dtype=torch.float64)
    joint = torch.block_diag(*covariances)
    if shared:  # the classes' sum keeps the prior's covariance
        joint = joint + torch.kron(torch.ones(3, 3) / 3, torch.eye(5) - covariances[0].contiguous())
    posterior = MultivariateNormal(head.mean.double().flatten(), joint)
    prior = MultivariateNormal(identity[0] * 0, identity)
    assert head.divergence() == pytest.approx(kl_divergence(posterior, prior).item(), rel=1e-6)

    x = torch.randn(1, 5)
    means, deviations = head.logit_distribution(x)
    differences = torch.tensor([[1.0, -1, 0], [1, 0, -1]], dtype=torch.float64)
    on_weights = torch.kron(differences, x.double())
    torch.testing.assert_close(differences @ means[0], on_weights @ posterior.mean)
    expected = on_weights @ joint @ on_weights.T
    torch.testing.assert_close(differences * deviations**2 @ differences.T, expected)


def test_the_certificate_follows_from_the_saved_model(images, tmp_path):
    model, X, y = images
    argand.save(model, tmp_path)
    loaded = argand.load(tmp_path)
    assert loaded.certificate_ == model.certificate_
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))

    shares = np.unique(y, return_counts=True)[1] / 150
    nats = loaded.module_.divergence() + math.log(7) - math.log(shares.prod())
    q, p = loaded.expected_error(X, y) * 150 / 147, model.certificate_.value
    budget = (nats + math.log(2 * math.sqrt(147) / 0.05)) / 147
    assert rel_entr(q, p) + rel_entr(1 - q, 1 - p) == pytest.approx(budget, rel=1e-5)
    assert model.expected_error(*stripes(rng(1), 300)) < p < 0.3
    assert model.deterministic_certificate_.value == 2 * p
    assert "randomised" in model.certificate_.about


def test_the_randomised_predictor_errs_as_often_as_computed():
    X, y = table(rng(0), 100)
    model = fit(X, y, "cosnet")
    many, truth = np.tile(X, (60, 1)), np.tile(y, 60)
    drawn = model.predict(many, randomized=True, random_state=0)
    assert np.mean(drawn != truth) == pytest.approx(model.expected_error(X, y), abs=0.008)
    assert len(np.unique(drawn.reshape(60, 100), axis=0)) > 30
    again = model.predict(X, randomized=True, random_state=0)
    np.testing.assert_array_equal(again, drawn[:100])
    assert 1 - model.score(X, y) <= 2 * model.expected_error(X, y)
    assert model.expected_error(X, y + 5) == 1


@pytest.mark.parametrize("shape", [(2, 20), (1, 25, 9)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_features_have_finite_gradients_at_gaps(shape, dtype):
    x = torch.randn(2, *shape, dtype=dtype)
    x[0, ..., -3:] = torch.nan
    blocks = WaveletFeatures(shape, dtype.is_complex)(x.requires_grad_())
    (gradient,) = torch.autograd.grad(sum(block.sum() for block in blocks.values()), x)
    assert gradient.isfinite().all()
    assert gradient[1].abs().mean() > 0


def test_features_owe_nothing_to_other_rows(images):
    model, X, _ = images
    fresh, rows = WaveletFeatures((1, 25, 9)), torch.from_numpy(X)
    torch.testing.assert_close(model.module_.features.state_dict(), fresh.state_dict())
    together = {name: block[:1] for name, block in fresh(rows).items()}
    torch.testing.assert_close(fresh(rows[:1]), together)


@pytest.mark.parametrize(("features", "draw"), [("coscnet", tones), ("cosnet", table)])
def test_copies_are_no_evidence(features, draw):
    X, y = draw(rng(0), 80)
    once = fit(X, y, features).certificate_
    pasted = fit(np.concatenate([X, X]), np.tile(y, 2), features).certificate_
    assert pasted.value == pytest.approx(once.value)
    rounded = fit(np.concatenate([X, X * (1 + 1e-13)]), np.tile(y, 2), features).certificate_
    assert rounded.terms["distinct rows"] == 80


def test_groups_with_random_labels_stay_at_chance():
    random = rng(0)
    groups = np.arange(200) // 10
    X = random.standard_normal((20, 12))[groups] + 0.05 * random.standard_normal((200, 12))
    y = random.integers(2, size=20)[groups]
    assert not fit(X, y).certificate_.vacuous  # what ignoring the groups would claim
    certificate = fit(X, y, groups=groups).certificate_
    assert certificate.vacuous
    assert certificate.terms["distinct groups"] == 20


def test_units_do_not_matter_to_a_table():
    X, y = table(rng(0), 150)
    plain = (X - X.mean(axis=0)) / X.std(axis=0)
    wild, tame = (fit(rows, y, "cosnet").certificate_.value for rows in (X * 1e200, plain))
    assert wild == pytest.approx(tame, abs=0.01)


def test_complex_tables_with_gaps_and_constant_columns():
    X, y = table(rng(0), 150)
    X = np.c_[1j * X, np.ones(150), np.full(150, np.nan)]
    X[::7, 0] = np.nan
    model = fit(X, y, "cosnet")
    assert model.score(X, y) > 0.8
    with pytest.raises(InputError, match="features"):
        model.predict(X[:, :3])


def test_unequal_lengths_are_paid_for():
    X, y = tones(rng(0), 100)
    series = [1e200 * row[: 10 + i % 7] for i, row in enumerate(X)]
    model = fit(series, y)
    assert model.certificate_.terms["longest length (nats)"] == pytest.approx(math.log(16 * 17))
    assert model.score(1e200 * X[:, :14], y) > 0.8
    longer = model.decision_function(np.c_[X, X])
    np.testing.assert_allclose(longer, model.decision_function(X))


def test_size_alone_can_tell_series_apart():
    y = np.arange(120) % 2
    X = rng(0).standard_normal((120, 2, 20)) * np.where(y, 1e-8, 3e-8)[:, None, None]
    assert fit(X, y).certificate_.value < 0.3


@pytest.mark.parametrize("shape", [(1,), (3, 2), (2, 1, 70), (1, 3, 3)])
def test_tiny_and_blank_input_gives_a_vacuous_bound(shape):
    X = np.zeros((3, *shape))
    X[0] = 1
    model = fit(X, [0, 1, 2])
    assert model.certificate_.value == 1
    assert np.isfinite(model.predict_proba(X)).all()


def test_bad_settings_are_refused_and_a_clone_repeats_the_fit():
    X, y = table(rng(0), 30)
    for settings, message in (({"features": "cnn"}, "coscnet"), ({"delta": 5}, "delta")):
        with pytest.raises(InputError, match=message):
            PacBayesClassifier(**settings).fit(X, y)
    model = fit(X, y, "cosnet")
    assert clone(model).fit(X, y).certificate_ == model.certificate_


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda(images):
    model, X, y = images
    on_gpu = clone(model).set_params(device="cuda").fit(X, y)
    assert on_gpu.certificate_.value == pytest.approx(model.certificate_.value, abs=0.03)
