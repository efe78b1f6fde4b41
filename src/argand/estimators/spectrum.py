"""Learns, from a table, the distribution that CosNet's frequencies are drawn from.

Φ with a linear readout is a Gaussian process, whose kernel is the Fourier transform of that
distribution (Bochner's theorem). So the distribution can be fitted by the process's marginal
likelihood before any frequency is drawn.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from argand.progress import track
from argand.training import Recipe
from argand.training.optimizer import Optimizer

BANDS = 4
BLOCK = 512  # rows in one step, whose cost is cubic in them; a table of up to twice this goes whole
STEPS = 60
TONES = 512  # the most frequencies that lie along single columns
NOISE_FLOOR = 1e-5  # of the targets' variance; keeps the kernel matrix definite


class Spectrum(nn.Module):
    """Normal bands, each with its own width along each column, and tones along single columns.

    The bands model interactions, from smooth to rough. The tones model a sum of one-column curves.
    Every parameter is a logarithm. Those indexed by column have normal priors, so that a column
    stands out from the rest only as far as the data bear it out.
    """

    grid: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        size = math.log(columns)
        self.relevance = nn.Parameter(torch.zeros(columns))
        self.band_power = nn.Parameter(torch.linspace(-1, -4, BANDS))
        self.band_width = nn.Parameter(torch.linspace(-1, 2.5, BANDS)[:, None] - size / 2)
        self.band_shape = nn.Parameter(torch.zeros(BANDS, columns))
        self.tone_level = nn.Parameter(torch.tensor([-1 - size, -2.5]))  # power, and its decay
        self.tone_shape = nn.Parameter(torch.zeros(columns, 2))
        self.noise_power = nn.Parameter(torch.tensor(-2.5))
        # In radians for each deviation: close enough that no curve repeats within the data.
        steps = torch.arange(min(max(TONES // columns, 1), 24))
        self.register_buffer("grid", 0.4 + 0.4 * steps + 0.015 * steps**2)

    @property
    def widths(self) -> Tensor:
        """`(bands, columns)`: the deviation of each band's frequencies."""
        return (self.band_width + self.relevance + self.band_shape).clamp(max=9).exp()

    @property
    def tones(self) -> Tensor:
        """`(columns, grid)`: the variance of each tone."""
        power, decay = (self.tone_level + self.tone_shape).T[..., None]
        return torch.exp(power + self.relevance[:, None] + decay * (self.grid / self.grid[0]).log())

    @property
    def noise(self) -> Tensor:
        return self.noise_power.exp() + NOISE_FLOOR

    @torch.no_grad()
    def sensitivity(self) -> Tensor:
        """`(columns,)`: how far the targets should move as a column moves by one deviation."""
        bands = self.band_power.exp() @ self.widths.clamp(max=1).square()
        return (bands + self.tones @ self.grid.clamp(max=1).square()).sqrt()

    def penalty(self) -> Tensor:
        """The negative log-density of the prior."""
        power, decay = self.tone_shape.T
        scores = (self.relevance, self.band_shape / 2, power / 2, decay)
        return torch.stack([score.square().sum() for score in scores]).sum() / 2

    @torch.no_grad()
    def kernel(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The targets' covariance at rows `x`; each band's part of it; the tones at those rows."""
        z = x * self.widths[:, None]
        half = (self.band_power[:, None, None] - z.square().sum(-1, keepdim=True)) / 2
        # The floor keeps subnormal numbers, which are slow, out of the factorisation.
        bands = (z @ z.mT).add_(half).add_(half.mT).clamp_(min=-40).exp_()
        angles = (x[:, :, None] * self.grid).flatten(1)
        waves = torch.cat([angles.cos(), angles.sin()], 1)
        covariance = bands.sum(0).add_(1).addmm_(waves * self.tones.flatten().repeat(2), waves.T)
        rounding = 1e-13 * self.band_power.exp() @ half[..., 0].abs()  # that of the exponents
        covariance.diagonal().add_(self.noise + rounding)
        return covariance, bands, waves

    def surprise(self, x: Tensor, y: Tensor) -> Tensor:
        """A value with the gradient of the negative log marginal likelihood, for each target.

        That gradient is Σ G ∘ ∂K, for G = (K⁻¹ − ααᵀ) / 2 and α = K⁻¹y. Summing over pairs of rows
        first keeps every n × n matrix out of autograd.
        """
        covariance, bands, waves = self.kernel(x)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance)).mT
        alpha = inverse @ y
        slope = inverse.addmm_(alpha, alpha.T, beta=0.5, alpha=-0.5 / y.shape[1])
        sums = bands.mul_(slope).sum(-1)
        half_distances = sums @ x.square() - (x * (bands @ x)).sum(1)
        return (
            self.band_power @ sums.sum(-1)
            - (self.widths.square() * half_distances).sum()
            + self.tones.flatten().repeat(2) @ (waves * (slope @ waves)).sum(0)
            + self.noise * slope.trace()
        )

    @torch.no_grad()
    def draw(self, count: int, x: Tensor) -> tuple[Tensor, Tensor]:
        """About `count` frequencies from the bands, then the tones; and the amplitude of each.

        A band's share follows the degrees of freedom that it spends on the rows `x`.
        """
        covariance, bands, _ = self.kernel(x[torch.randperm(len(x))[: _block_size(x)]].double())
        freedom = (bands * torch.linalg.inv(covariance)).sum((1, 2)).clamp(min=1e-9)
        counts = (count * (0.8 * freedom / freedom.sum() + 0.2 / BANDS)).ceil().long()
        widths = self.widths.repeat_interleave(counts, 0)
        power = (self.band_power.exp() / counts).repeat_interleave(counts)
        tones, kept = self.tones.flatten().topk(min(TONES, self.tones.numel()))
        along = widths.new_zeros(len(kept), x.shape[1])
        along.scatter_(1, kept[:, None] // len(self.grid), self.grid[kept % len(self.grid), None])
        frequencies = torch.cat([widths * torch.randn(widths.shape).to(widths), along])
        return frequencies.float(), torch.cat([power, tones]).sqrt().float()


def learn_spectrum(x: Tensor, targets: Tensor) -> Spectrum:
    """Fit to standardised real rows `(n, columns)`, and standardised targets or class indices."""
    y, caution = targets, 1
    if not targets.is_floating_point():
        y = F.one_hot(targets).float()
        y = (y - y.mean(0)) / y.var(0, correction=0).mean().sqrt()
        caution = 12  # a label says far less than a normal likelihood gives it credit for
    spectrum = Spectrum(x.shape[1]).to(x.device, torch.float64)
    recipe = Recipe(1, learning_rate=0.25, momentum=0.8, schedule="cosine")
    optimizer = Optimizer(spectrum, recipe)
    blocks = _blocks(x)
    for step, block in enumerate(track(blocks, "Learning the spectrum")):
        surprise = spectrum.surprise(x[block].double(), y[block].double())
        (surprise / len(block) + caution * spectrum.penalty() / len(x)).backward()
        optimizer.step(recipe.rate(step, len(blocks)))
    return spectrum


def _block_size(x: Tensor) -> int:
    # Beyond 512 columns a step's cost is rows² × columns, so the rows give way.
    size = min(max(int(BLOCK * math.sqrt(512 / x.shape[1])), 128), BLOCK)
    return len(x) if len(x) <= 2 * size else size


def _blocks(x: Tensor) -> list[Tensor]:
    """The rows of each step: a third drawn at random, and the rest from around two random rows.

    Fine structure shows only between close rows, and a random sample of a large table has few.
    """
    size = _block_size(x)
    if size == len(x):  # exact gradients, of which fewer will do once they are costly
        return [torch.arange(size)] * (STEPS if size <= BLOCK else 2 * STEPS // 3)
    lengths = torch.linalg.vector_norm(x, dim=1).square()
    blocks = []
    for centers in torch.randint(len(x), (STEPS, 2)):
        distances = (lengths[centers] - 2 * x @ x[centers].T).amin(1) + lengths
        distances[torch.randint(len(x), (size // 3,))] = -math.inf
        blocks.append(distances.topk(size, largest=False).indices)
    return blocks
