"""What a user can say about a fit. Each field is also a flag of `argand fit`."""

from dataclasses import dataclass
from typing import Literal

from argand.errors import InputError

ModelName = Literal["cosnet", "coscnet", "cnn", "mlp"]


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How to fit and certify a model."""

    model: Literal["auto", ModelName] = "auto"
    """cosnet is dense and coscnet convolutional; auto chooses between them on the training rows.
    cnn and mlp are complex networks with CReLU."""
    certificate: Literal["held-out", "pac-bayes"] = "held-out"
    """pac-bayes trains on all rows, and certifies a randomised classifier."""
    delta: float = 0.05
    """The probability that the certificate is false."""
    holdout: float = 0.2
    """The fraction of rows, or of groups, that is set aside when there is no test file."""
    effort: Literal["fast", "thorough"] | None = None
    """How many filters coscnet draws."""
    epochs: int | None = None
    """Passes of gradient descent. Without it, coscnet is solved in closed form."""
    seed: int = 0
    """Sets the split and the initial weights."""
    device: str | None = None
    """cpu, cuda or cuda:N."""
    description: str | None = None
    """A line about the data, for the summary and the report."""

    def __post_init__(self) -> None:
        for name, fraction in (("delta", self.delta), ("holdout", self.holdout)):
            if not 0 < fraction < 1:
                raise InputError(f"--{name} must lie between 0 and 1, and it is {fraction}.")
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"--epochs must be 1 or more, and it is {self.epochs}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}, and it is {self.seed}.")
