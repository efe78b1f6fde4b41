"""The one gradient loop, which serves the estimators, `fit` and the studies."""

from argand.training.batches import outputs
from argand.training.checkpoint import saved_history
from argand.training.loop import DivergenceError, train
from argand.training.recipe import Recipe

__all__ = ["DivergenceError", "Recipe", "outputs", "saved_history", "train"]
