"""A linear classifier with Gaussian weights, on fixed features."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from argand.models.description import build, describe


class GaussianHead(nn.Module):
    """Class k's weights are N(mean[k], I − Vₖᵀ·diag(1 − sₖ)·Vₖ), and the prior on them is N(0, I).

    The rows of Vₖ are `directions[k]`, and sₖ is `variances[k]`. With `shared`, all classes have
    one covariance. `forward` gives the logits of the mean weights.

    `features` is a `WaveletFeatures` or a `TableFeatures`, or its description. It maps a batch to
    named blocks, each with a norm of about 1 in each row, and `scales` multiplies each block. Its
    own `scales` are those of a general-purpose prior.
    """

    directions: Tensor
    variances: Tensor
    temperature: Tensor  # divides the logits, so that their softmax is near the random vote

    def __init__(
        self,
        features: nn.Module | dict[str, Any],
        scales: Mapping[str, float],
        width: int,
        classes: int,
        rank: int,
        shared: bool,
    ) -> None:
        super().__init__()
        self.features = build(features) if isinstance(features, dict) else features
        self.scales = dict(scales)
        covariances = 1 if shared else classes
        self.mean = nn.Parameter(torch.zeros(classes, width), requires_grad=False)
        self.register_buffer("directions", torch.zeros(covariances, rank, width))
        self.register_buffer("variances", torch.ones(covariances, rank))
        self.register_buffer("temperature", torch.ones(()))

    @property
    def config(self) -> dict[str, Any]:
        covariances, rank, width = self.directions.shape
        return {
            "features": describe(self.features),
            "scales": self.scales,
            "width": width,
            "classes": len(self.mean),
            "rank": rank,
            "shared": covariances == 1,
        }

    def forward(self, x: Tensor) -> Tensor:
        return self.embed(x).double() @ self.mean.double().T / self.temperature

    def embed(self, x: Tensor) -> Tensor:
        """The features that the weights act on, `(N, width)`."""
        return torch.cat([self.scales[name] * block for name, block in self.features(x).items()], 1)

    def logit_distribution(self, embedded: Tensor) -> tuple[Tensor, Tensor]:
        """The means and deviations `(N, classes)` of the independent Gaussian logits."""
        # Double precision, since the variance is a small difference of large terms.
        embedded = embedded.double()
        means = embedded @ self.mean.double().T
        projections = embedded @ self.directions.double().flatten(0, 1).T
        squares = projections.square_().unflatten(1, self.variances.shape)
        removed = squares.mul_(1 - self.variances.double()).sum(2)
        return means, (embedded.square().sum(1, keepdim=True) - removed).sqrt().expand_as(means)

    def divergence(self) -> float:
        """KL(posterior ‖ prior), in nats, for the very numbers that are stored."""
        directions, shrink = self.directions.double(), 1 - self.variances.double()
        # Its eigenvalues are those of the covariance that are not 1.
        core = torch.eye(shrink.shape[1]).to(shrink) - shrink[..., None] * (
            directions @ directions.mT
        )
        spread = ((core.diagonal(dim1=1, dim2=2) - 1).sum(1) - core.logdet()).sum()
        # Noise that all classes share changes no prediction, so that part can stay the prior's.
        copies = len(self.mean) - 1 if len(directions) == 1 else 1
        return float(self.mean.double().square().sum() + copies * spread) / 2
