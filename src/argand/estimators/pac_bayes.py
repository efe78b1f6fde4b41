"""A classifier that trains on every row and is certified on those same rows."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from argand.bounds import Bound, Evidence, check_delta, pac_bayes_bound, weigh_evidence
from argand.bounds.pac_bayes import gaussian_argmax_error, label_price
from argand.errors import InputError
from argand.estimators.base import Classifier
from argand.estimators.pac_bayes_posterior import Sample, refined_posterior, shared_posterior
from argand.estimators.scaling import Scaling, as_tensor, pieces
from argand.estimators.validation import Array, check_lengths, check_rows
from argand.models.gaussian_head import GaussianHead
from argand.models.table_features import TableFeatures
from argand.models.wavelet_features import WaveletFeatures
from argand.nn.spectral import real_channels
from argand.progress import stage, track

_SCALING_ROWS = 12  # a table's scales come from this many rows, which then are no evidence
_TRIAL_ROWS = 3000  # priors are compared on this many
_BACKGROUND = 0.2  # the scale of the other blocks, in a prior that favours one


class PacBayesClassifier(Classifier):
    """Fixed features and a Gaussian linear head, trained to minimise a PAC-Bayes bound.

    No rows are held out. The prior does not depend on the data, and each choice that does is paid
    for in the bound; docs/guarantees.md lists them.

    Args:
        features: "coscnet" for series and images, which uses complex wavelet filters; "cosnet"
            for tables, which uses CosNet's Φ. Choose by the kind of data, not by the result.
        delta: The probability that the certificates fail.
        random_state: Fix it beforehand: the best of k seeds holds only at k·`delta`.
        device: Where to train and predict; the CPU by default.

    Attributes:
        certificate_: The bound on the error rate of `predict(X, randomized=True)`.
        deterministic_certificate_: The bound for plain `predict(X)`, which is twice as large.
            The two hold together with probability 1 − `delta`.
    """

    module_: GaussianHead
    any_length_: bool

    def __init__(
        self,
        features: Literal["coscnet", "cosnet"] = "coscnet",
        *,
        delta: float = 0.05,
        random_state: Any = None,
        device: str | None = None,
    ) -> None:
        self.features = features
        self.delta = delta
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train and certify. Rows that share an entry of `groups` may depend on each other."""
        if self.features not in ("coscnet", "cosnet"):
            raise InputError(f'features is "coscnet" or "cosnet"; got {self.features!r}.')
        check_delta(self.delta)
        self._groups = groups
        try:
            return super().fit(X, y)
        finally:
            del self._groups

    def predict(self, X: Any, *, randomized: bool = False, random_state: Any = None) -> Array:
        """The class of each row under the mean weights, or under weights drawn anew for that row.

        `random_state` seeds the draws. To predict a file in pieces, pass one NumPy `Generator` to
        every call: the same integer would repeat the same draws.
        """
        if not randomized:
            return super().predict(X)
        means, deviations = self._logit_distribution(X)
        noise = np.random.default_rng(random_state).standard_normal(means.shape)
        return np.asarray(self.classes_[(means + deviations * noise).argmax(axis=1)])

    def expected_error(self, X: Any, y: Any) -> float:
        """The randomised predictor's error rate on these rows, computed without sampling."""
        means, deviations = self._logit_distribution(X)
        labels = self._class_indices(y)
        check_lengths(means, labels)
        errors = gaussian_argmax_error(means, deviations, labels.clip(min=0))
        return float(np.where(labels < 0, 1, errors).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = self.features == "coscnet"
        return tags

    def _fit_module(self, rows: Array, targets: Tensor) -> nn.Module:
        device = self._device
        evidence = weigh_evidence(rows, targets.numpy(), self._groups, self.seen_rows_.cells(rows))
        if len(evidence.rows) < len(rows):
            rows, targets = rows[evidence.rows], targets[evidence.rows]
        features, spent, prices = self._fixed_features(rows, evidence)
        embedded, widths = _embedded(features.to(device), rows, device)
        shares = as_tensor(evidence.weights.mean(axis=0)).to(embedded)
        classes = self.n_outputs_
        sample = Sample(embedded, targets.to(device), shares, classes, evidence.count, self.delta)

        general = {name: features.scales[name] for name in widths}
        muted = {name: _BACKGROUND * scale for name, scale in general.items()}
        priors = [general, *(muted | {name: 1.0} for name in widths)]
        scales = _best_prior(sample, priors, widths)
        embedded *= _columns(scales, widths).to(device)
        with stage("Minimising the bound"):
            posterior = refined_posterior(sample, shared_posterior(sample, steps=15), steps=40)

        covariances, rank, width = posterior.directions.shape
        head = GaussianHead(features, scales, width, classes, rank, covariances == 1).to(device)
        head.mean.copy_(posterior.mean)
        head.directions.copy_(posterior.directions)
        head.variances.copy_(posterior.variances)
        means, deviations = _gathered(head, embedded.split(1024), len(rows))
        # A logistic curve with slope 1.7 is close to the normal distribution function.
        head.temperature.fill_(float(np.median(deviations)) * math.sqrt(2) / 1.7)

        labels = targets.numpy()
        prices["choice of prior"] = math.log(len(priors))
        prices["set of labels"] = max(label_price(np.bincount(labels, w)) for w in evidence.weights)
        risk = evidence.mean(gaussian_argmax_error(means, deviations, labels))
        self._certify(risk, head.divergence(), prices, evidence.count, spent + classes)
        return head

    def _fixed_features(
        self, rows: Array, evidence: Evidence
    ) -> tuple[TableFeatures | WaveletFeatures, int, dict[str, float]]:
        """The feature module, the rows that were spent on it, and its prices in nats."""
        if self.features == "coscnet":
            shape = rows.shape[1:] if rows.ndim > 2 else (1, rows.shape[1])
            longest = {"longest length": math.log(shape[-1] * (shape[-1] + 1))}
            prices = longest if self.any_length_ else {}
            return WaveletFeatures(shape, self.complex_input_), 0, prices
        self.any_length_ = False  # a gap in the last column is no padding
        features = TableFeatures(rows.shape[1], self.complex_input_)
        with_repeats, without = evidence.weights
        draws = torch.rand(_SCALING_ROWS, dtype=torch.float64).numpy()
        drawn = np.searchsorted(with_repeats.cumsum()[:-1], draws)
        scaling = Scaling.of(real_channels(as_tensor(rows[drawn]), 1).numpy())
        features.center.copy_(as_tensor(scaling.center))
        features.scale.copy_(as_tensor(scaling.scale))
        tilt = float(np.log(with_repeats[drawn] / without[drawn]).sum())
        return features, _SCALING_ROWS, {"repeats among the scaling rows": tilt} if tilt > 0 else {}

    def _certify(
        self, risk: float, divergence: float, prices: dict[str, float], n: int, spent: int
    ) -> None:
        value = pac_bayes_bound(risk, divergence + sum(prices.values()), n, self.delta, spent)
        units, target = (
            ("rows", "new rows") if self._groups is None else ("groups", "a row of a new group")
        )
        self.certificate_ = Bound(
            name="PAC-Bayes bound",
            kind="certified",
            value=value,
            trivial=1 - 1 / self.n_outputs_,
            delta=self.delta,
            about=f"the error rate on {target} of the randomised predictor, "
            "which draws new weights for each row",
            assumptions=(
                f"apart from copies, the training {units} are independent draws from the "
                f"distribution of new {units}",
                "the features, the seed, δ and any preprocessing were chosen without these rows",
            ),
            terms={
                "training error of the randomised predictor": risk,
                "KL divergence (nats)": divergence,
                **{f"{name} (nats)": price for name, price in prices.items()},
                f"distinct {units}": n,
                f"{units} spent on choices": spent,
            },
        )
        self.deterministic_certificate_ = replace(
            self.certificate_,
            name="PAC-Bayes bound, doubled",
            value=min(2 * value, 1.0),
            about=f"the error rate on {target} of the deterministic predictor, "
            "which uses the mean weights",
            terms={"bound for the randomised predictor": value},
        )

    def _logit_distribution(self, X: Any) -> tuple[Array, Array]:
        check_is_fitted(self)
        rows, head = check_rows(self, X, reset=False), self.module_
        batches = (
            as_tensor(rows[piece]).to(head.mean.device)
            for piece in track(_pieces(rows), "Predicting")
        )
        return _gathered(head, map(head.embed, batches), len(rows))


def _gathered(head: GaussianHead, batches: Iterable[Tensor], rows: int) -> tuple[Array, Array]:
    """The means and deviations of the logits, over batches of features."""
    moments, start = np.empty((2, rows, len(head.mean))), 0
    for batch in batches:
        moments[:, start : start + len(batch)] = (
            torch.stack(head.logit_distribution(batch)).cpu().numpy()
        )
        start += len(batch)
    return moments[0], moments[1]


def _pieces(rows: Array) -> list[slice]:
    """Batches whose feature maps stay in the cache."""
    return pieces(rows, min(1 << 16, 1024 * rows[0].size))


def _embedded(
    features: nn.Module, rows: Array, device: torch.device
) -> tuple[Tensor, dict[str, int]]:
    """All rows' features, and the width of each block."""
    widths = {
        name: block.shape[1] for name, block in features(as_tensor(rows[:1]).to(device)).items()
    }
    embedded = torch.empty(len(rows), sum(widths.values()), device=device)
    for piece in track(_pieces(rows), "Computing features"):
        embedded[piece] = torch.cat(list(features(as_tensor(rows[piece]).to(device)).values()), 1)
    return embedded, widths


def _columns(scales: dict[str, float], widths: dict[str, int]) -> Tensor:
    return torch.cat([torch.full((width,), scales[name]) for name, width in widths.items()])


def _best_prior(
    sample: Sample, priors: list[dict[str, float]], widths: dict[str, int]
) -> dict[str, float]:
    """The prior whose bound is least after a short fit to some of the rows."""
    chosen = torch.randperm(len(sample.labels))[:_TRIAL_ROWS]
    features, shares = sample.features[chosen], sample.shares[chosen]
    count = min(sample.count, _TRIAL_ROWS)
    trial = replace(sample, labels=sample.labels[chosen], shares=shares / shares.sum(), count=count)
    bounds = [
        shared_posterior(
            replace(trial, features=features * _columns(prior, widths).to(features)), steps=12
        ).bound
        for prior in track(priors, "Comparing priors")
    ]
    return priors[int(np.argmin(bounds))]
