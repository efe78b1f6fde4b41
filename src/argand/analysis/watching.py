"""Tools for a training loop: a record of each epoch's norms, and a penalty on them."""

from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from argand.analysis.facts import StatedNorms
from argand.analysis.graph import build
from argand.analysis.measure import analyze, published_gain, stages_of
from argand.analysis.probe import checked_graph, evaluating, probe_batch, unwrapped
from argand.analysis.result import Analysis
from argand.analysis.trace import trace
from argand.bounds.network import log
from argand.errors import InputError
from argand.norms import LinearMap, bracket, norm_2_1
from argand.norms.lanczos import stretch, top_signal

_STEPS = 4  # of Lanczos iteration in each call, which follow weights that move a little


class Tracker:
    """Keeps an `Analysis` of `module` from each call to `record`. `inputs` is a batch."""

    def __init__(self, module: nn.Module, inputs: Tensor | ArrayLike) -> None:
        self.module, self.batch = module, probe_batch(module, inputs)
        self.history: list[Analysis] = []

    def record(self) -> Analysis:
        """Analyse the present weights. Training goes on exactly as it would have without this."""
        self.history.append(analyze(self.module, _beside(self.batch, self.module)))
        return self.history[-1]

    def table(self) -> list[dict[str, Any]]:
        """One row of figures for each record, as `pandas.DataFrame` takes them."""
        return [
            {name: getattr(analysis, name) for name in analysis.figures}
            for analysis in self.history
        ]


class ComplexityPenalty:
    """Calling it gives ln R_A of `module`, as a tensor that is differentiable in the weights.

    It follows `Analysis.published_complexity`, so it takes any network that `analyze` takes. Each
    call refines the last call's singular vectors, so the value is an estimate and no certificate.
    """

    def __init__(self, module: nn.Module, inputs: Tensor | ArrayLike) -> None:
        self.module, self.batch = unwrapped(module), probe_batch(module, inputs)
        with torch.no_grad(), evaluating(self.module):
            _, stages = stages_of(checked_graph(self.module, self.batch, offsets=False))
        if not stages:
            raise InputError(f"{type(module).__name__} has no layer with weights to penalise.")
        self.signals: dict[int, Tensor] = {}
        self.generator = torch.Generator().manual_seed(0)

    def __call__(self) -> Tensor:
        batch = _beside(self.batch, self.module)
        with evaluating(self.module):
            first, stages = stages_of(build(trace(self.module, batch), offsets=False))
            pairs = [self._norms(index, s.layer.operator) for index, s in enumerate(stages)]
        norms = torch.stack(
            [norm.to(batch.device, torch.float32) for pair in pairs for norm in pair]
        )
        spectral, rows = norms.clamp(min=1e-30).log().view(-1, 2).T
        gains = sum(log(published_gain(steps)) for steps in (first, *(s.after for s in stages)))
        return torch.logsumexp(2 / 3 * (rows - spectral), 0) * 1.5 + torch.sum(spectral) + gains

    def _norms(self, index: int, operator: LinearMap | StatedNorms) -> tuple[Tensor, Tensor]:
        if isinstance(operator, StatedNorms):
            return torch.tensor(operator.norm.lower), torch.tensor(operator.norm_2_1)
        if not operator.axes and max(operator.kernel.shape[1:]) <= 2:  # a scaling of each channel
            return torch.linalg.matrix_norm(operator.kernel, 2).max(), norm_2_1(operator)
        with torch.no_grad():
            if index in self.signals:
                # Noise lets another singular vector take over when it becomes the top one.
                last = self.signals[index]
                noise = torch.randn(last.shape, generator=self.generator).to(last)
                signal = top_signal(operator, last + 1e-3 * noise / noise.norm(), max_steps=_STEPS)
            else:
                signal = bracket(operator)[1]
            self.signals[index] = (signal / signal.norm()).to(operator.kernel.device)
        return stretch(operator, self.signals[index]), norm_2_1(operator)


def _beside(batch: Tensor, module: nn.Module) -> Tensor:
    """`batch` on the device that the module is on now."""
    return batch.to(next(module.parameters(), batch).device)
