"""CosCNet on series and images: random filters and a closed-form readout."""

import math
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from argand.errors import InputError
from argand.estimators.base import Classifier, Regressor
from argand.estimators.emphasis import scale_emphasis
from argand.estimators.filters import FINE, SMOOTH, draw_bank, draw_demodulator
from argand.estimators.gradient import GradientEstimator, task_loss
from argand.estimators.ridge import PENALTIES, Ridge, fit_ridge, zeros
from argand.estimators.scaling import Scaling, without_strays
from argand.estimators.validation import Array
from argand.models.pooled import PooledCosCNet
from argand.training import Recipe

_GROUPS = {"fast": 40, "thorough": 200}
_MOST_FEATURES = 12_000  # the readout of more rows than this would need a larger square matrix
_DEMODULATED = 20  # channels


class _Convolutional(GradientEstimator):
    """
    `X` is real or complex: `(n, length)`, `(n, channels, length)`, a list of series of unequal
    length, or `(n, channels, height, width)`. NaN marks a gap.

    Args:
        effort: "thorough" uses up to five times as many filters as "fast".
        solver: "ridge" fits the readout in closed form. "gradient" then trains the filters and
            the readout together, for `epochs`, and can `resume` from its `checkpoint` file.
        phase: For complex input. With "invariant", a rotation of the carrier phase changes no
            prediction; "absolute" reads the two parts as they are. "auto" is invariant unless the
            training rows show that the targets depend on the absolute phase.
    """

    def __init__(
        self,
        *,
        effort: Literal["fast", "thorough"] = "fast",
        solver: Literal["ridge", "gradient"] = "ridge",
        phase: Literal["auto", "invariant", "absolute"] = "auto",
        epochs: int | None = None,
        checkpoint: str | Path | None = None,
        resume: bool = False,
        random_state: Any = None,
        device: str | None = None,
    ) -> None:
        self.effort = effort
        self.solver = solver
        self.phase = phase
        self.epochs = epochs
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _fit_module(self, rows: Array, targets: Tensor) -> nn.Module:
        self._check_choices()
        rows = rows[:, None] if rows.ndim == 2 else rows
        # Moving the origin of the complex plane would tie the model to one carrier phase.
        scaling = Scaling.of(
            without_strays(rows), per_channel=True, centered=not self.complex_input_
        )
        inputs = scaling.apply(rows)
        if self.complex_input_:
            self.phase_ = (
                self._choose_phase(inputs, targets) if self.phase == "auto" else self.phase
            )
        invariant = self.complex_input_ and self.phase_ == "invariant"
        network, ridge = self._closed_form(inputs, targets, self._groups(inputs), invariant)
        self.penalty_ = ridge.penalty
        if self.solver == "gradient":
            epochs = 10 if self.epochs is None else self.epochs
            recipe = Recipe(
                epochs, 64, learning_rate=1e-4, schedule="cosine", seed=self._order_seed
            )
            self._train(network, inputs, targets, recipe)
        row_shape = (rows.shape[1], -1) if rows.ndim == 3 else rows.shape[1:]
        return scaling.wrap(network, row_shape, self.n_outputs_).to(self._device)

    def _check_choices(self) -> None:
        choices = {
            "effort": tuple(_GROUPS),
            "solver": ("ridge", "gradient"),
            "phase": ("auto", "invariant", "absolute"),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")

    def _groups(self, inputs: Tensor) -> int:
        """More channels, and images, get more filters, unless the readout would outgrow memory."""
        if len(inputs) > _MOST_FEATURES:
            return _GROUPS["fast"]
        breadth = min(math.sqrt(inputs.shape[1]) * (inputs.dim() - 2), 3)
        return min(round(_GROUPS[self.effort] * breadth), _GROUPS["thorough"])

    def _choose_phase(self, inputs: Tensor, targets: Tensor) -> str:
        """Absolute only if that mends most of an error that invariance leaves large."""
        sample = torch.randperm(len(inputs))[:512]
        inputs, targets = inputs[sample], targets[sample]
        if targets.is_floating_point():
            blind = targets.mean(0)
        else:
            targets = targets.unique(return_inverse=True)[1]
            blind = targets.bincount().log()

        def loss(invariant: bool) -> float:
            ridge = self._closed_form(inputs, targets, _GROUPS["fast"] // 2, invariant)[1]
            return float(task_loss(ridge.held_out.cpu(), targets[ridge.rows.cpu()]))

        left = loss(invariant=True)
        large = left > 0.5 * float(task_loss(blind.expand(len(targets), -1), targets))
        return "absolute" if large and loss(invariant=False) < 0.5 * left else "invariant"

    @torch.no_grad()
    def _closed_form(
        self, inputs: Tensor, targets: Tensor, groups: int, invariant: bool
    ) -> tuple[PooledCosCNet, Ridge]:
        network = PooledCosCNet(
            inputs.shape[1],
            self.n_outputs_,
            groups,
            inputs.dim() - 2,
            complex_input=self.complex_input_,
            demodulated=min(max(_DEMODULATED, 4 * inputs.shape[1]), groups) if invariant else 0,
        )
        grain = SMOOTH if targets.is_floating_point() else FINE
        step = network.rows_at_once(inputs)
        sample = inputs[torch.randperm(len(inputs))[: max(step, 16)]]
        sample = torch.from_numpy(without_strays(sample.numpy()))
        if network.demodulator is not None:
            draw_demodulator(network.demodulator, sample)
        draw_bank(network.bank, network.signals(sample), self.any_length_, grain)
        network.to(self._device)
        bank, targets = network.bank.for_sizes(inputs.shape[2:]), targets.to(self._device)
        emphasis, scaled = torch.ones_like(network.center), False

        def features(numbers: Tensor) -> Tensor:
            nonlocal scaled
            result = zeros(network.center, len(numbers), len(network.center))
            for piece, out in zip(numbers.cpu().split(step), result.split(step), strict=True):
                out.copy_(bank(network.signals(inputs[piece].to(self._device))))
            if scaled:
                return network.bound_(result).mul_(emphasis)
            # The first rows that the ridge asks for are a random sample, and set the scales.
            network.center.copy_(result.mean(0))
            squares = sum((r - network.center).square_().sum(0) for r in result.split(64))
            deviation = (squares / len(result)) ** 0.5
            network.gain.copy_(1 / (grain.soft_limit * (deviation + 1e-3)))
            network.bound_(result)
            if grain is FINE:
                emphasis.copy_(scale_emphasis(result, targets[numbers], network.bank.dilations))
            scaled = True
            return result.mul_(emphasis)

        penalties = (3e-4, 1e-3, *PENALTIES) if grain is SMOOTH else PENALTIES
        ridge = fit_ridge(features, targets, penalties)
        network.readout.weight.data = (ridge.weight * emphasis).contiguous()
        network.readout.bias.data = ridge.bias
        return network, ridge


class CosCNetClassifier(_Convolutional, Classifier):
    __doc__ = f"CosCNet for classes of series or images.\n{_Convolutional.__doc__}"


class CosCNetRegressor(_Convolutional, Regressor):
    __doc__ = f"CosCNet for real, complex or several quantities.\n{_Convolutional.__doc__}"
