"""A public data set as the tensors that the studies train on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from argand.data import collections
from argand.errors import InputError
from argand.training import Rows, digest

VOCABULARY = 1000  # as in Chen et al.'s code

# A copy of one of these sets that has lost files can still be read, so its size is checked.
TRAINING_ROWS = {
    "mnist": 60_000,
    "fashion-mnist": 60_000,
    "cifar10": 50_000,
    "cifar100": 50_000,
    "tiny-imagenet": 100_000,
    "imdb": 25_000,
}


@dataclass(frozen=True)
class Samples:
    """Classes are numbered from 0. A regression set has no test rows until `split` is called."""

    x: Rows
    y: Tensor
    test_x: Rows
    test_y: Tensor

    @property
    def regression(self) -> bool:
        return self.y.is_floating_point()

    @property
    def outputs(self) -> int:
        return 1 if self.regression else int(max(self.y.max(), self.test_y.max())) + 1

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.x, self.y, self.test_x, self.test_y)

    def split(self, seed: int) -> "Samples":
        """Set a fifth of the rows aside, and standardise the inputs by the others."""
        from sklearn.model_selection import train_test_split

        x, test_x, y, test_y = train_test_split(self.x, self.y, test_size=0.2, random_state=seed)
        mean, deviation = x.mean(0), x.std(0).clamp_min(1e-12)
        return Samples((x - mean) / deviation, y, (test_x - mean) / deviation, test_y)


def load_samples(name: str, data: Path | None) -> Samples:
    split = collections.load(name, data)
    train, test = split.train, split.test
    if test is None:
        x, y = _tensor(name, train.X), _tensor(name, train.y.astype(float))[:, None]
        return Samples(x, y, x[:0], y[:0])
    labels = np.unique(np.concatenate([train.y, test.y]), return_inverse=True)[1]
    y, test_y = torch.from_numpy(labels).split([len(train.y), len(test.y)])
    if train.X.dtype != object:
        return Samples(_tensor(name, train.X), y, _tensor(name, test.X), test_y)

    from sklearn.feature_extraction.text import CountVectorizer

    # The vocabulary is the words that occur in the most training reviews.
    words = CountVectorizer(max_features=VOCABULARY, binary=True, dtype=np.float32)
    return Samples(words.fit_transform(train.X), y, words.transform(test.X), test_y)


def _tensor(name: str, values: NDArray[Any]) -> Tensor:
    if values.dtype == np.uint8:
        return torch.from_numpy(np.require(values, requirements="W"))
    if not np.isfinite(values).all():
        raise InputError(f"This copy of {name} has gaps, and the published set has none.")
    return torch.tensor(values, dtype=torch.float32)
