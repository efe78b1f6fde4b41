"""What the training loop costs beyond the arithmetic."""

import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset

from argand.models import ComplexCNN
from argand.training import Recipe, train
from benchmarks.timing import Row, interleaved, main


def steps(model, optimizer, batches):
    for x, y in batches:
        optimizer.zero_grad()
        cross_entropy(model(x), y).backward()
        optimizer.step()


def small_model():
    x, y = torch.randn(1600, 20), torch.randint(3, (1600,))
    model = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 3))
    loader = DataLoader(TensorDataset(x, y), 32, shuffle=True)

    def by_hand(epoch):
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        for _ in range(20):
            steps(model, optimizer, epoch())

    contenders = {
        "argand": lambda: train(model, x, y, cross_entropy, Recipe(20, 32)),
        "a hand-written loop with fused Adam": lambda: by_hand(
            lambda: ((x[rows], y[rows]) for rows in torch.randperm(len(x)).split(32))
        ),
        "DataLoader": lambda: by_hand(lambda: loader),
    }
    return Row("1,000 training steps of a 20→64→3 network", interleaved(contenders, 5))


def bookkeeping(folder):
    rows = 12_800
    pixels = torch.randint(256, (rows, 3, 32, 32), dtype=torch.uint8)
    y = torch.randint(10, (rows,))
    model = ComplexCNN((3, 32, 32), 10)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, fused=True)
    one_batch = [(pixels[:128] / 255, y[:128])] * (rows // 128)
    recipe = Recipe(1, 128, "sgd", 0.01)
    contenders = {
        "argand": lambda: train(model, pixels, y, cross_entropy, recipe, checkpoint=folder / "c"),
        "the bare steps, on one ready batch": lambda: steps(model, optimizer, one_batch),
    }
    return Row(
        "An epoch of the paper's CNN on 12,800 8-bit images",
        interleaved(contenders, 5),
        "With shuffling, conversion, the data's fingerprint and a checkpoint",
    )


def measure(data):
    yield small_model()
    with tempfile.TemporaryDirectory() as folder:
        yield bookkeeping(Path(folder))


if __name__ == "__main__":
    main(measure)
