import copy
import dataclasses
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss

from argand.errors import InputError
from argand.training import DivergenceError, Recipe, outputs, saved_history, train
from argand.training.batches import batch_slices


def problem(rows=40):
    x = torch.randn(rows, 5)
    return x, (x[:, 0] > 0).long()


def network():
    return nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 2))


def same_state(a, b):
    return all(torch.equal(v, b.state_dict()[k]) for k, v in a.state_dict().items())


def squared_modulus(output, target):
    return (output - target).abs().square().mean()


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(
    ("name", "momentum", "reference"),
    [
        ("sgd", 0.9, lambda p, **k: torch.optim.SGD(p, momentum=0.9, **k)),
        ("sgd", 0.0, torch.optim.SGD),
        ("adam", 0.9, torch.optim.Adam),
        ("adamw", 0.9, torch.optim.AdamW),
    ],
)
def test_steps_match_a_plain_torch_loop(name, momentum, reference, dtype):
    x, y = torch.randn(20, 5, dtype=dtype), torch.randn(20, 3, dtype=dtype)
    ours = nn.Linear(5, 3, dtype=dtype)
    theirs = copy.deepcopy(ours)
    recipe = Recipe(6, 20, name, 0.05, momentum, 0.1, schedule="cosine", clip_norm=0.5)
    train(ours, x, y, squared_modulus, recipe, penalty=lambda _: ours.weight.abs().sum() / 9)

    optimizer = reference(theirs.parameters(), lr=0.05, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 6)
    for _ in range(6):
        optimizer.zero_grad()
        (squared_modulus(theirs(x), y) + theirs.weight.abs().sum() / 9).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        optimizer.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_channels_last_weights_train_as_contiguous_ones_do():
    x, y = torch.randn(8, 3, 6, 6), torch.randn(8, 4, 4, 4)
    plain = nn.Conv2d(3, 4, 3)
    strided = copy.deepcopy(plain).to(memory_format=torch.channels_last)
    for model in (plain, strided):
        train(model, x, y, mse_loss, Recipe(3, learning_rate=0.05))
    torch.testing.assert_close(plain.weight, strided.weight)


def test_step_schedule_and_warmup():
    step = Recipe(100, learning_rate=0.01, schedule="step", decay=0.2, decay_every=40)
    assert [step.rate(s, 10) for s in (399, 400, 800)] == pytest.approx([0.01, 0.002, 0.0004])
    warm = Recipe(10, learning_rate=1, warmup=0.4)
    assert [warm.rate(s, 1) for s in range(5)] == [0.25, 0.5, 0.75, 1, 1]


@given(st.integers(2, 300), st.integers(2, 70))
def test_batches_cover_each_row_once_and_none_is_a_single_row(rows, size):
    batches = [range(rows)[part] for part in batch_slices(rows, size)]
    assert [row for batch in batches for row in batch] == list(range(rows))
    assert all(2 <= len(batch) <= 1.5 * size for batch in batches)


@pytest.mark.parametrize("compact", [lambda x: x, lambda x: csr_array((x / 255).numpy())])
def test_pixels_and_sparse_rows_train_as_their_floats_do(compact):
    pixels, y = torch.randint(256, (40, 5), dtype=torch.uint8), problem()[1]
    a = network()
    b = copy.deepcopy(a)
    train(a, compact(pixels), y, cross_entropy, Recipe(2, 16))
    train(b, pixels.float() / 255, y, cross_entropy, Recipe(2, 16))
    assert same_state(a, b)
    torch.testing.assert_close(outputs(a, compact(pixels), batch_size=7), b.eval()(pixels / 255))


def test_outputs_of_a_model_without_weights():
    x = problem()[0]
    assert torch.equal(outputs(nn.Dropout(), x, batch_size=7), x)


def test_the_seed_alone_fixes_the_run_and_the_callers_state_is_kept():
    x, y = problem()
    models = [network().eval()]
    models += [copy.deepcopy(models[0]) for _ in range(2)]
    for model, seed in zip(models, (1, 1, 2), strict=True):
        torch.rand(3)
        before = torch.get_rng_state()
        train(model, x, y, cross_entropy, Recipe(2, 16, seed=seed))
        assert torch.equal(before, torch.get_rng_state())
        assert not model.training
    assert same_state(models[0], models[1])
    assert not same_state(models[0], models[2])


def test_early_stopping_restores_the_best_epoch_even_after_resuming(tmp_path):
    x, y = problem()
    model, seen = network(), {}

    def on_epoch(epoch):
        seen[epoch] = copy.deepcopy(model)
        return {"validation_loss": [math.nan, 2, 1, 4, 1, 0][epoch - 1]}

    run = (x, y, cross_entropy, Recipe(50, patience=2))
    history = train(model, *run, on_epoch=on_epoch, checkpoint=tmp_path / "c")
    assert [record["epoch"] for record in history] == [1, 2, 3, 4, 5]
    assert same_state(model, seen[3])
    again = network()
    assert len(train(again, *run, checkpoint=tmp_path / "c", resume=True)) == 5
    assert same_state(again, seen[3])


def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path):
    x, y = problem()
    path, recipe = tmp_path / "c", Recipe(2)
    same = {"inputs": x, "targets": y, "loss": cross_entropy, "recipe": recipe}
    train(network(), **same, checkpoint=path)
    before = path.read_bytes()
    less_dropout = network()
    less_dropout[2].p = 0.1
    for cause, change in {
        "data": {"inputs": x + 1e-3},
        "seed was 0 and is now 1": {"recipe": dataclasses.replace(recipe, seed=1)},
        "model": {"model": less_dropout},
        "loss": {"loss": nn.functional.nll_loss},
        "weight": {"settings": {"weight": 2}},
    }.items():
        with pytest.raises(InputError, match=cause):
            train(**{"model": network(), **same, **change}, checkpoint=path, resume=True)
    assert path.read_bytes() == before
    path.write_bytes(before[:-9])
    with pytest.raises(InputError, match="damaged"):
        train(network(), **same, checkpoint=path, resume=True)


def test_divergence_stops_and_keeps_a_finite_checkpoint(tmp_path):
    from safetensors.torch import load_file

    x, path = torch.randn(30, 5), tmp_path / "c"
    with pytest.raises(DivergenceError, match=r"diverged in epoch \d+.*last good state"):
        train(nn.Linear(5, 5), x, x, mse_loss, Recipe(500, 30, "sgd", 1e3), checkpoint=path)
    assert all(tensor.isfinite().all() for tensor in load_file(path).values())
    assert math.isfinite(saved_history(path)[-1]["loss"])


def test_bad_arguments_are_named():
    x, y = problem()
    for epochs in (0, 2.5, "3", None):
        with pytest.raises(InputError, match="epochs must be a whole number, at least 1"):
            Recipe(epochs)
    with pytest.raises(InputError, match="40 rows and 39"):
        train(network(), x, y[1:], cross_entropy, Recipe(1))
    with pytest.raises(InputError, match="cuda:99"):
        train(network(), x, y, cross_entropy, Recipe(1), device="cuda:99")
    with pytest.raises(InputError, match="validation_loss"):
        train(network(), x, y, cross_entropy, Recipe(2, patience=1))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu():
    x, y = problem()
    a = nn.Linear(5, 2)
    b = copy.deepcopy(a)
    train(a, x, y, cross_entropy, Recipe(3, 16))
    train(b, x, y, cross_entropy, Recipe(3, 16), device="cuda")
    torch.testing.assert_close(a.weight, b.weight.cpu(), atol=1e-4, rtol=1e-4)
