"""The settings of a training run."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from argand.errors import InputError


@dataclass(frozen=True)
class Recipe:
    """How to train. With the model, the data and the loss, it fixes the result on a CPU."""

    epochs: int
    batch_size: int = 128  # over all ranks
    optimizer: Literal["sgd", "adam", "adamw"] = "adam"
    learning_rate: float = 1e-3
    momentum: float = 0.9  # Adam's β₁
    weight_decay: float = 0.0
    schedule: Literal["constant", "cosine", "step"] = "constant"
    warmup: float = 0.0  # the fraction of all steps over which the rate rises from 0
    decay: float = 0.1  # the step schedule multiplies the rate by this...
    decay_every: int = 30  # ...after every so many epochs
    clip_norm: float | None = None  # of all gradients together
    patience: int | None = None  # epochs to wait for a lower "validation_loss"
    seed: int = 0  # of the batches and of dropout; the caller seeds the initial weights

    def __post_init__(self) -> None:
        counting = "a whole number, at least 1"
        rules = {
            "epochs": (_whole(self.epochs, 1), counting),
            "batch_size": (_whole(self.batch_size, 1), counting),
            "optimizer": (self.optimizer in ("sgd", "adam", "adamw"), "sgd, adam or adamw"),
            "learning_rate": (0 < self.learning_rate < math.inf, "positive and finite"),
            "momentum": (0 <= self.momentum < 1, "in [0, 1)"),
            "weight_decay": (self.weight_decay >= 0, "0 or more"),
            "schedule": (
                self.schedule in ("constant", "cosine", "step"),
                "constant, cosine or step",
            ),
            "warmup": (0 <= self.warmup < 1, "in [0, 1)"),
            "decay": (self.decay > 0, "positive"),
            "decay_every": (_whole(self.decay_every, 1), counting),
            "clip_norm": (self.clip_norm is None or self.clip_norm > 0, "positive"),
            "patience": (self.patience is None or _whole(self.patience, 1), counting),
            "seed": (_whole(self.seed, 0), "a whole number, 0 or more"),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {expected}, not {getattr(self, name)!r}.")

    def rate(self, step: int, steps_per_epoch: int) -> float:
        """The learning rate of a step, counted from 0 over the whole run."""
        steps = self.epochs * steps_per_epoch
        rising = int(self.warmup * steps)
        if step < rising:
            return self.learning_rate * (step + 1) / rising
        if self.schedule == "cosine":
            angle = math.pi * (step - rising) / (steps - rising)
            return self.learning_rate * (1 + math.cos(angle)) / 2
        if self.schedule == "step":
            return self.learning_rate * self.decay ** (step // steps_per_epoch // self.decay_every)
        return self.learning_rate


def _whole(value: object, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least
