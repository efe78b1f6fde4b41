"""One small instance of every kind of layer, with the shape of a sample."""

import torch

from argand import nn


class Sequence(torch.nn.Module):
    """A layer over `(N, L, features)` that gives one tensor."""

    def __init__(self, layer, **options):
        super().__init__()
        self.layer, self.options = layer, options

    def forward(self, z):
        if not isinstance(self.layer, nn.MultiheadAttention):
            return self.layer(z)[0]
        padding = (torch.arange(z.shape[1], device=z.device) == 1).expand(z.shape[:2])
        return self.layer(z, z, z, padding, **self.options)[0]


class Loss(torch.nn.Module):
    def __init__(self, loss):
        super().__init__()
        self.loss = loss

    def forward(self, z):
        return self.loss(z, z.flip(1))


def catalogue():
    series, image, volume = (2, 4), (2, 3, 4), (2, 2, 2, 3)
    layers = {}
    for n, shape in enumerate((series, image, volume), 1):
        for kind, arguments in {
            "Conv": (2, 2, 2),
            "ConvTranspose": (2, 1, 2),
            "BatchNorm": (2,),
            "MaxPool": (2, 1),
            "SplitMaxPool": (2, 1),
            "AvgPool": (2, 1),
            "AdaptiveAvgPool": ([2, 1, 1][n - 1],),
            "Dropout": (),
        }.items():
            layers[f"{kind}{n}d"] = getattr(nn, f"{kind}{n}d")(*arguments), shape
    on_series = {
        "Linear": nn.Linear(4, 2),
        "BatchNorm1d, no affine": nn.BatchNorm1d(2, affine=False, momentum=None),
        "GroupNorm": nn.GroupNorm(1, 2),
        "LayerNorm": nn.LayerNorm(4),
        "RMSNorm": nn.RMSNorm(4),
        "Upsample": nn.Upsample(scale_factor=2, mode="linear"),
        "Dropout": nn.Dropout(),
        "CReLU": nn.CReLU(),
        "ModReLU": nn.ModReLU(2, init=-0.3),
        "ZReLU": nn.ZReLU(),
        "SplitTanh": nn.SplitTanh(),
        "AmplitudeTanh": nn.AmplitudeTanh(),
        "Cardioid": nn.Cardioid(),
        "Abs": nn.Abs(),
        "Split": nn.Split(torch.nn.PReLU(), torch.nn.GELU()),
        "AmplitudePhase": nn.AmplitudePhase(torch.nn.Softplus(), torch.nn.Tanh()),
        "GRU": Sequence(nn.GRU(4, 1, batch_first=True, bidirectional=True)),
        "LSTM": Sequence(nn.LSTM(4, 1, 2, batch_first=True, dropout=0.3)),
        "LSTM, projected": Sequence(nn.LSTM(4, 2, batch_first=True, proj_size=1)),
        "MultiheadAttention": Sequence(nn.MultiheadAttention(4, 2, batch_first=True)),
        "MultiheadAttention, fused": Sequence(
            nn.MultiheadAttention(4, 2, batch_first=True), need_weights=False, is_causal=True
        ),
        "L1Loss": Loss(nn.L1Loss()),
        "L2Loss": Loss(nn.L2Loss()),
        "MSELoss": Loss(nn.MSELoss()),
    }
    return layers | {name: (layer, series) for name, layer in on_series.items()}


NAMES = list(catalogue())


class Everything(torch.nn.Module):
    """The named layers side by side, so that one export or compilation covers them all."""

    def __init__(self, names=NAMES):
        super().__init__()
        layers, self.shapes = zip(*map(catalogue().get, names), strict=True)
        self.layers = torch.nn.ModuleList(layers)

    def forward(self, z):
        """`z` is `(N, 24)`, and each layer takes what it needs of it."""
        inputs = [z[:, : torch.Size(shape).numel()].reshape(-1, *shape) for shape in self.shapes]
        return [layer(x) for layer, x in zip(self.layers, inputs, strict=True)]


def energy(outputs):
    return sum(((output + 1).abs() ** 2).mean() for output in outputs)
