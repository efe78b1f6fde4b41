import copy
import json
import math

import numpy as np
import pytest
import torch
from torch import nn as real
from torch.nn import functional as F

import argand
from argand import InputError, analyze, models, nn
from argand.analysis import AffineMap, ComplexityPenalty, FixedMap, Tracker, register
from argand.nn.harmonic_bank import HarmonicBank
from argand.norms import linear_map
from benchmarks.resnet import ResNet18
from tests.analysis.pairs import Calling, steepest_slope
from tests.norms.cases import dense_matrix

ROWS = torch.ones(3, 4)


def small_cnn(pooling):
    return models.ComplexCNN((1, 8, 8), 3, stages=[[2]], kernel_size=3, hidden=[5], pooling=pooling)


def strict_json(analysis):
    return json.loads(json.dumps(analysis.to_dict(), allow_nan=False))


def test_the_figures_follow_from_dense_matrices():
    net = small_cnn("average")
    weighted = [layer for layer in net.layers if hasattr(layer, "weight")]
    matrices = map(dense_matrix, weighted, [(1, 8, 8), (18,), (5,)])
    s, b = np.array([(np.linalg.norm(a, 2), np.linalg.norm(a, axis=1).sum()) for a in matrices]).T
    complexity = s.prod() / 2 * ((b / s) ** (2 / 3)).sum() ** 1.5
    analysis = analyze(net, np.zeros((1, 1, 8, 8)))
    assert [layer.rho for layer in analysis.layers] == [0.5, 1, 1]
    assert [layer.norm_2_1 for layer in analysis.layers] == pytest.approx(b)
    assert analysis.width == 72
    assert s.prod() <= analysis.spectral_norm_product <= s.prod() * 1.001
    assert s.prod() / 2 <= analysis.lipschitz <= s.prod() / 2 * 1.001
    assert complexity <= analysis.spectral_complexity <= complexity * 1.001
    assert analysis.measured_norm_product == pytest.approx(s.prod(), rel=1e-4)
    assert analysis.published_complexity == pytest.approx(complexity, rel=1e-4)
    assert analysis.reason is None


@pytest.mark.parametrize(
    ("layer", "replacement"),
    [(nn.MaxPool1d(2), "SplitMaxPool1d"), (nn.ZReLU(), "CReLU"), (nn.ModReLU(init=0.1), "CReLU")],
)
def test_a_discontinuous_layer_is_named_with_its_replacement(layer, replacement):
    first = nn.Linear(4, 4)
    analysis = analyze(real.Sequential(first, layer), ROWS[:, None])
    assert analysis.lipschitz == analysis.spectral_complexity == math.inf
    assert analysis.published_complexity == pytest.approx(argand.operator_norm(first).norm_2_1)
    assert f"'1' ({type(layer).__name__})" in analysis.reason and replacement in str(analysis)
    figure = strict_json(analysis)["spectral_complexity"]
    assert figure["value"] is None and figure["reason"] == analysis.reason


def test_resnet_18_has_a_lipschitz_bound_and_no_certified_complexity():
    analysis = analyze(ResNet18(classes=10, width=8), torch.randn(2, 3, 32, 32))
    kinds = [layer.kind for layer in analysis.layers]
    assert [kinds.count(kind) for kind in ("Conv2d", "BatchNorm2d", "Linear")] == [20, 20, 1]
    assert 0 < analysis.lipschitz < math.inf and analysis.published_complexity < math.inf
    assert analysis.spectral_complexity is None and "blocks.0" in analysis.reason


def test_a_split_activation_written_by_hand_leaves_a_chain():
    net = Calling(lambda z, f: f(z.real.relu() + 1j * z.imag.relu()), nn.Linear(4, 2))
    analysis = analyze(net, ROWS.cfloat())
    assert analysis.lipschitz == pytest.approx(analysis.layers[0].norm.upper)
    assert analysis.reason is None


@pytest.mark.parametrize("gain", [1e-3, 1e3])
def test_depth_overflows_nothing(gain):
    layer = real.Linear(4, 4, bias=False)
    layer.weight.data = gain * torch.eye(4)
    analysis = analyze(real.Sequential(*[layer] * 120), ROWS)
    figures = strict_json(analysis)
    assert figures["lipschitz"]["log10"] == pytest.approx(120 * math.log10(gain), abs=1e-3)
    assert analysis.lipschitz > 0 and f"e{round(120 * math.log10(gain)):+d}" in str(analysis)
    assert gain < 1 or "too large" in figures["spectral_complexity"]["reason"]


def test_weights_that_diverged_give_infinite_figures():
    net = real.Sequential(real.Linear(4, 4), real.ReLU(), real.Linear(4, 2))
    net[0].weight.data[0, 0] = math.nan
    analysis = analyze(net, ROWS)
    assert analysis.lipschitz == math.inf and "'0' (Linear) are not finite" in analysis.reason
    assert strict_json(analysis)["layers"][0]["norm_upper"] is None


class Counting(real.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return x.relu_()


@pytest.mark.parametrize("last", [nn.Abs(), Calling(torch.square)])
def test_the_module_and_its_inputs_are_left_as_they_were(last):
    net = real.Sequential(Counting(), nn.BatchNorm1d(4), real.Dropout().eval(), last)
    x, state, random = -ROWS, copy.deepcopy(net.state_dict()), torch.get_rng_state()
    try:
        with torch.inference_mode():
            analyze(net, x)
    except InputError:
        assert isinstance(last, Calling)
    assert [part.training for part in net] == [True, True, False, True]
    torch.testing.assert_close(net.state_dict(), state)
    assert torch.equal(x, -ROWS) and torch.equal(random, torch.get_rng_state())
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in net.modules())


@pytest.mark.parametrize("in_place", [False, True])
def test_weights_that_a_forward_rewrites_are_put_back(in_place):
    class Clipped(real.Linear):
        def forward(self, x):
            weights = self.weight.data
            self.weight.data = weights.clamp_(-0.1, 0.1) if in_place else weights.clamp(-0.1, 0.1)
            return super().forward(x)

    layer = Clipped(4, 4)
    memory = layer.weight.data.fill_(1)
    assert analyze(layer, ROWS).lipschitz == pytest.approx(0.4, rel=1e-4)
    assert (layer.weight == 1).all() and layer.weight.data_ptr() == memory.data_ptr()


def test_lazy_layers_are_named():
    with pytest.raises(InputError, match="lazy layers"):
        analyze(real.LazyLinear(3), ROWS)


def test_hooks_and_subclasses_are_followed():
    class Tripled(nn.Linear):
        def forward(self, z):
            return 3 * F.linear(z, self.weight)

    hooked, tripled = nn.Linear(4, 4), Tripled(4, 4)
    hooked.register_forward_hook(lambda _, __, output: 2 * output)
    for layer, gain in ((hooked, 2), (tripled, 3)):
        norm = float(torch.linalg.matrix_norm(layer.weight.detach(), 2))
        assert analyze(layer, ROWS.cfloat()).lipschitz == pytest.approx(gain * norm, rel=1e-4)


def test_a_compiled_module_is_read_through_its_wrapper():
    net = real.Sequential(real.Linear(4, 4), real.Tanh())
    assert analyze(torch.compile(net, backend="eager"), ROWS) == analyze(net, ROWS)


def scale_a_view(x):
    x[:, :2].mul_(100)
    return x


def write_into_zeros(x):
    out = torch.zeros_like(x)
    out[:, :2].add_(100 * x[:, :2])
    return out + x


def outside_torch(x):
    with torch._C.DisableTorchFunction():
        hidden = 100 * x
    return x + hidden


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (torch.exp, r"'exp' in layer '1' \(Calling\)"),
        (lambda x: x * x.sigmoid(), "'mul'.*more than one"),
        (lambda x: (1j * x + x).tanh(), "'tanh'.*complex"),
        (lambda x: 1 / x, "div"),
        (lambda x: x.long().float(), "'long'"),
        (lambda x: x.view(torch.int32).float(), "'view'"),
        (lambda x: x if x.sum() > 0 else 100 * x, "'bool'"),
        (lambda x: torch.from_numpy(x.numpy()), "'numpy'"),
        (lambda x: F.dropout(x, 0.5), "random"),
        (lambda x: x + torch.randn(4), "changes from one call"),
        (lambda x: x - x.mean(0), "from that row alone"),
        (lambda x: F.interpolate(x[:, None, None], 8, mode="bicubic"), "negative"),
        (torch.zeros_like, "No output"),
        (scale_a_view, "in place"),
        (write_into_zeros, "in place"),
        (outside_torch, "outside torch"),
    ],
)
def test_what_cannot_be_bounded_is_an_error_that_names_it(function, message):
    with pytest.raises(InputError, match=message):
        analyze(real.Sequential(real.Linear(4, 4), Calling(function)), ROWS)


@pytest.mark.parametrize("layer", [nn.GRU(4, 4), real.LSTM(4, 4), real.Embedding(4, 4)])
def test_layers_with_no_constant_are_named(layer):
    x = ROWS.long() if isinstance(layer, real.Embedding) else ROWS[:, None]
    with pytest.raises(InputError, match=type(layer).__name__):
        analyze(layer, x)


def test_work_that_does_not_reach_the_output_is_ignored():
    def logging(x):
        x.square().mean()
        total = torch.zeros_like(x).type_as(x)
        total += 2 * x.to(x)
        return {"same": total, "again": total}

    assert analyze(Calling(logging), ROWS).lipschitz == pytest.approx(8**0.5)


def test_users_register_constants_and_layers():
    class Snake(real.Module):
        def forward(self, x):
            return x + x.sin().square()

    class Lookup(real.Linear):
        def forward(self, x):
            return torch.from_numpy(np.sin(2 * x.numpy() @ self.weight.detach().numpy().T))

    net = real.Sequential(Lookup(4, 4), Snake(), Calling(torch.special.sinc))
    with pytest.raises(InputError, match=r"register\(Lookup"):
        analyze(net, ROWS)
    register(Lookup)(lambda layer, x: [AffineMap(linear_map(layer.weight)), FixedMap(2.0)])
    register(Snake, 2.0)
    register(torch.special.sinc, 1.5)
    (layer,) = analyze(net, ROWS).layers
    assert layer.rho == 6 and layer.norm.upper == argand.operator_norm(net[0].weight).upper
    with pytest.raises(InputError, match="Wrap a function"):
        register(scale_a_view, 1.0)


@pytest.mark.parametrize(("module", "x"), [(len, ROWS), (real.ReLU(), torch.ones(4))])
def test_bad_arguments(module, x):
    with pytest.raises(InputError):
        analyze(module, x)


@pytest.mark.parametrize(("shape", "factor"), [((24,), 1), ((2, 24), 1j), ((1, 9, 9), 1)])
def test_fitted_convolutional_estimators(shape, factor):
    X = np.random.default_rng(0).normal(size=(12, *shape)) * factor
    module = argand.CosCNetClassifier(random_state=0).fit(X, np.arange(12) % 2).module_
    analysis = analyze(module, X)
    x, y = torch.tensor(X[:6]), torch.tensor(X[:6] + 1e-3 * X[6:])
    slopes = (module(x) - module(y)).norm(dim=1) / (x - y).flatten(1).norm(dim=1)
    assert slopes.max() <= analysis.lipschitz < math.inf
    assert analysis.spectral_complexity < math.inf


@pytest.mark.parametrize(
    ("build", "x", "reason"),
    [
        (lambda: models.EnvelopeFilter(memory=4), torch.ones(1, 1, 30) * 1j, "multiplies"),
        (lambda: gaussian_head(models.WaveletFeatures((1, 16))), torch.ones(1, 1, 16), "own size"),
        (lambda: gaussian_head(models.TableFeatures(4)), ROWS, "chain"),
    ],
)
def test_models_with_no_finite_complexity_say_why(build, x, reason):
    analysis = analyze(build(), x)
    assert analysis.layers and analysis.published_complexity < math.inf
    assert reason in analysis.reason


def gaussian_head(features):
    x = torch.ones(1, 4) if isinstance(features, models.TableFeatures) else torch.ones(1, 1, 16)
    width = sum(block.shape[1] for block in features(x).values())
    return models.GaussianHead(features, features.scales, width, classes=2, rank=1, shared=True)


def test_the_harmonic_bank_by_itself():
    for view, floor in ((0, 0.0), (1, 0.01), (2, 0.0)):
        bank, x = HarmonicBank(1, 1), torch.zeros(1, 1, 12)
        bank.frequencies.data.normal_()
        bank.views.fill_(view), bank.floors.fill_(floor), bank.knees.fill_(0.01)
        bound = analyze(bank, x).lipschitz
        assert bound / 20 <= steepest_slope(bank, x) <= bound


def test_the_tracker_does_not_disturb_training():
    def train(track):
        torch.manual_seed(0)
        net = real.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Abs())
        tracker, optimizer = Tracker(net, ROWS), torch.optim.SGD(net.parameters(), 0.1)
        for _ in range(3):
            loss = net(torch.randn(8, 4)).mean()
            if track:
                tracker.record()
            loss.backward()
            optimizer.step()
        return net, tracker

    (net, tracker), (untracked, _) = train(True), train(False)
    torch.testing.assert_close(net.state_dict(), untracked.state_dict(), rtol=0, atol=0)
    assert tracker.record() == analyze(net, ROWS)
    assert len({row["lipschitz"] for row in tracker.table()}) == 4


@pytest.mark.parametrize("build", [lambda: small_cnn("modulus"), lambda: ResNet18(3, width=1)])
def test_the_penalty_follows_the_complexity_down(build):
    net = build()
    x = torch.zeros(1, 3 if isinstance(net, ResNet18) else 1, 8, 8)
    penalty, optimizer = ComplexityPenalty(net, x), torch.optim.SGD(net.parameters(), 0.003)
    before = math.log(analyze(net, x).published_complexity)
    assert penalty().item() == pytest.approx(before, abs=1e-3)
    for _ in range(5):
        optimizer.zero_grad()
        penalty().backward()
        optimizer.step()
    after = math.log(analyze(net, x).published_complexity)
    assert after < before - 0.01 and penalty().item() == pytest.approx(after, abs=0.02)


def test_the_gradient_of_the_penalty():
    net, x = small_cnn("split").double(), torch.zeros(1, 1, 8, 8, dtype=torch.double)
    ComplexityPenalty(net, x)().backward()
    weight, logs = net.layers[0].weight_parts, []
    direction = torch.randn_like(weight)
    for step in (1e-4, -2e-4):
        weight.data += step * direction
        logs.append(math.log(analyze(net, x).published_complexity))
    assert (logs[0] - logs[1]) / 2e-4 == pytest.approx(
        float((weight.grad * direction).sum()), rel=0.02
    )
