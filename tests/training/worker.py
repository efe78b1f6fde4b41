"""A training script for the tests that need other processes: `worker.py FOLDER MODE`."""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn.functional import cross_entropy

import argand.nn
from argand.training import Recipe, checkpoint, train


def fit(noisy, **options):
    """With `noisy`, the network has dropout and batch norm, which depend on the rank's rows."""
    torch.manual_seed(0)
    x = torch.randn(47, 5)
    noise = [nn.BatchNorm1d(6), nn.Dropout(0.3)] if noisy else []
    model = nn.Sequential(argand.nn.Linear(5, 6), argand.nn.Abs(), *noise, nn.Linear(6, 2))
    history = train(
        model,
        x,
        (x[:, 0] > 0).long(),
        cross_entropy,
        Recipe(8, 13, "adam" if noisy else "sgd", 0.05, schedule="cosine"),
        penalty=lambda _: model[-1].weight.square().sum() / 20,
        on_epoch=lambda _: {"bias": model[-1].bias[0].item()},
        **options,
    )
    return model.state_dict(), history


def die_in_the_middle_of_write(number):
    write, written = checkpoint.save_file, []

    def dying(tensors, path, metadata):
        write(tensors, path, metadata)
        written.append(path)
        if len(written) == number:
            os.truncate(path, path.stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    checkpoint.save_file = dying
    checkpoint.Checkpoint.due = True


def list_threads(path):
    path.write_text("".join(name.read_text() for name in Path("/proc/self/task").glob("*/comm")))


if __name__ == "__main__":
    folder, mode = Path(sys.argv[1]), sys.argv[2]
    if mode == "die":
        die_in_the_middle_of_write(4)
        fit(noisy=True, checkpoint=folder / "checkpoint")
    else:
        gc.disable()  # a clean exit must not rest on a chance collection
        atexit.register(list_threads, folder / f"threads{os.environ['RANK']}")  # runs last
        for noisy in (False, True):
            weights, history = fit(noisy, checkpoint=folder / f"checkpoint-{noisy}")
            weights["history"] = torch.tensor([list(record.values()) for record in history])
            save_file(weights, folder / f"rank{os.environ['RANK']}-{noisy}")
