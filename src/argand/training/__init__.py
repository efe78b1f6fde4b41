"""The one gradient loop, which serves the estimators, `fit` and the studies."""

from argand.training.batches import Rows, batches_of, outputs
from argand.training.checkpoint import History, differences, digest, saved_history
from argand.training.loop import DivergenceError, available_device, train
from argand.training.ranks import Ranks
from argand.training.recipe import Recipe

__all__ = [
    "DivergenceError",
    "History",
    "Ranks",
    "Recipe",
    "Rows",
    "available_device",
    "batches_of",
    "differences",
    "digest",
    "outputs",
    "saved_history",
    "train",
]
