"""`partial_fit` for the dense estimators."""

import dataclasses
import math

import numpy as np
import torch
from torch import Tensor, nn

from argand.estimators.base import seeded
from argand.estimators.columns import column_scaling
from argand.estimators.gradient import GradientEstimator, task_loss
from argand.estimators.repeats import SeenRows
from argand.estimators.scaling import Scaling
from argand.estimators.validation import Array, check_lengths
from argand.estimators.waves import Waves, trainable
from argand.models.scaled import Scaled
from argand.nn.spectral import real_channels
from argand.training import Recipe, outputs
from argand.training.optimizer import Optimizer

MEMORY = 1024  # recent rows that are kept to be learned from again; `save` leaves them out
BATCH = 32  # new rows in a step, and as many remembered ones


class StreamingEstimator(GradientEstimator):
    """Trains a narrow CosNet, `learner_`, on top of whatever `fit` gave, which is `base_`.

    One row gives no scale. So the scales follow the stream for as long as all of it is in memory,
    and are fixed after that.
    """

    base_: nn.Module | None
    learner_: Scaled | None
    n_rows_seen_: int

    def _restart(self, rows: int) -> None:
        self.base_, self.learner_, self.n_rows_seen_ = None, None, rows
        for name in ("_recent", "_moments"):
            self.__dict__.pop(name, None)

    def _encode(self, y: Array, new: int, *, rescale: bool) -> Tensor:
        """Targets as `_fit_module` takes them. The last `new` have not been seen before."""
        raise NotImplementedError

    def _learn(self, rows: Array, y: Array) -> None:
        check_lengths(rows, y)
        if not hasattr(self, "module_"):
            self._restart(0)
        elif self.learner_ is None:
            self.base_ = self.module_.get_submodule("network")
        if self.complex_input_:
            rows = rows.astype(np.complex128, copy=False)
        old_rows, old_y = getattr(self, "_recent", (rows[:0], y[:0]))
        new, whole = len(rows), len(old_rows) == self.n_rows_seen_
        rows, y = np.concatenate([old_rows, rows]), np.concatenate([old_y, y])
        if whole:
            scaling, seen = column_scaling(rows), SeenRows.of(rows)
        else:
            scaling = self._fixed_scaling()
            cells = np.unique(self.seen_rows_.cells(rows[-new:]))
            hashes = np.sort(np.concatenate([self.seen_rows_.hashes, cells]), kind="stable")
            seen = dataclasses.replace(self.seen_rows_, hashes=hashes)
        # Set first, so that rows count as seen even if the training below is interrupted.
        self.seen_rows_ = seen
        targets = self._encode(y, new, rescale=whole)

        steps = math.ceil(2 * new / BATCH)
        with seeded((self._order_seed + self.n_rows_seen_) % 2**32):
            used = torch.cat(
                [len(old_rows) + torch.arange(new), torch.randperm(len(old_rows))[: BATCH * steps]]
            )
            waves = self._descend(scaling.apply(rows[used.numpy()]), targets[used], new, steps)
            module = scaling.wrap(
                waves.network(self.complex_input_), rows.shape[1:], self.n_outputs_
            )
        self.module_ = self._in_target_units(module.to(self._device)).eval()
        self.n_rows_seen_ += new
        self._recent = rows[-MEMORY:].copy(), y[-MEMORY:].copy()

    def _descend(self, x: Tensor, targets: Tensor, new: int, steps: int) -> Waves:
        """Two passes over the first `new` rows, with the others mixed in."""
        device = self._device
        offsets = torch.zeros(len(x), self.n_outputs_)
        if self.base_ is not None:
            precision = next(self.base_.parameters()).dtype
            offsets = outputs(self.base_.to(device), x.to(torch.promote_types(x.dtype, precision)))
        x = real_channels(x, -1)
        x, targets, offsets = x.to(device), targets.to(device), offsets.to(device)
        if self.learner_ is None:
            self.learner_ = trainable(torch.ones(x.shape[1]), self.n_outputs_)
        learner = self.learner_.to(device)
        optimizer = Optimizer(learner, Recipe(1, optimizer="adamw", weight_decay=0.01))
        for name, value in getattr(self, "_moments", {}).items():
            optimizer.state[name].copy_(value)
        order = torch.cat([torch.randperm(new), torch.randperm(new)])
        for step, fresh in enumerate(order.tensor_split(steps)):
            seen = self.n_rows_seen_ + step * new / steps
            batch = torch.cat([fresh, torch.randint(len(x), (BATCH,))])
            task_loss(learner(x[batch]) + offsets[batch], targets[batch]).backward()
            # What `fit` gave needs only small corrections.
            rate = 0.0 if self.base_ is not None else 0.02 / math.sqrt(1 + seen / 200)
            optimizer.step(max(rate, 1e-3))
        self._moments = optimizer.state
        return Waves.of(learner) if self.base_ is None else Waves.of(self.base_) + Waves.of(learner)

    def _fixed_scaling(self) -> Scaling:
        assert isinstance(self.module_, Scaled)
        center = self.module_.center.cpu()
        center = torch.view_as_complex(center) if self.complex_input_ else center
        return Scaling(center.numpy(), self.module_.scale.cpu().numpy(), self.module_.limit)
