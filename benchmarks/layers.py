"""Each layer other than the dense and convolutional ones, beside the same layer of every peer.

A step is a forward pass, a backward pass and, where there are parameters, an Adam step. Peers
are timed even where their results are wrong, so the fastest correct one is no faster than shown.
"""

import math
import os
import re
from functools import partial

import complextorch.nn as ct
import torch
import torchcvnn.nn as cv
from complexPyTorch import complexFunctions as cpf
from complexPyTorch import complexLayers as cp

from argand import nn
from benchmarks.timing import Row, Timing, interleaved, main

# The small and the large input of each kind.
SERIES = (8, 8, 64), (64, 32, 512)
IMAGES = (8, 8, 8, 8), (32, 32, 32, 32)
VOLUMES = (2, 4, 8, 8, 8), (4, 16, 16, 32, 32)
TOKENS = (4, 16, 32), (16, 64, 128)
FEATURES = (32, 64), (2048, 512)


def peers(ours, complexpytorch=None, torchcvnn=None, complextorch=None):
    layers = {
        "argand": ours,
        "complexPyTorch": complexpytorch,
        "torchcvnn": torchcvnn,
        "complextorch": complextorch,
    }
    return {name: layer for name, layer in layers.items() if layer is not None}


def batch_norm_2d(shape):
    kinds = nn.BatchNorm2d, cp.ComplexBatchNorm2d, cv.BatchNorm2d, ct.BatchNorm2d
    return peers(*(kind(shape[1]) for kind in kinds))


def upsample(mode, _):
    kinds = nn.Upsample, lambda **kw: partial(cpf.complex_upsample, **kw), cv.Upsample, ct.Upsample
    return peers(*(kind(scale_factor=2, mode=mode) for kind in kinds))


def recurrent(name, shape):
    ours, theirs = (getattr(lib, name)(shape[2], shape[2], batch_first=True) for lib in (nn, ct))
    return peers(ours, complextorch=theirs)


class SelfAttention(torch.nn.Module):
    def __init__(self, attention, **options):
        super().__init__()
        self.attention, self.options = attention, options

    def forward(self, z):
        return self.attention(z, z, z, **self.options)


def attention(shape):
    width = shape[2]
    return peers(
        SelfAttention(nn.MultiheadAttention(width, 4, batch_first=True)),
        torchcvnn=SelfAttention(cv.MultiheadAttention(width, 4, batch_first=True)),
        complextorch=SelfAttention(ct.MultiheadAttention(4, width, width // 4, width // 4)),
    )


def losses(shape, **functions):
    target = torch.randn(shape, dtype=torch.complex64)
    return {name: lambda z, f=f: f(z, target) for name, f in functions.items()}


def split_max_pool(z):
    return torch.complex(torch.max_pool2d(z.real, 2), torch.max_pool2d(z.imag, 2))


# name: (shapes, a function from the shape to the contenders)
LAYERS = {
    "BatchNorm1d": (
        FEATURES,
        lambda s: peers(
            *(
                k(s[1])
                for k in (nn.BatchNorm1d, cp.ComplexBatchNorm1d, cv.BatchNorm1d, ct.BatchNorm1d)
            )
        ),
    ),
    "BatchNorm2d": ((IMAGES[0], (64, 64, 32, 32)), batch_norm_2d),
    "BatchNorm3d": (
        VOLUMES,
        lambda s: peers(nn.BatchNorm3d(s[1]), complextorch=ct.BatchNorm3d(s[1])),
    ),
    "GroupNorm": (
        IMAGES,
        lambda s: peers(nn.GroupNorm(4, s[1]), complextorch=ct.GroupNorm(4, s[1])),
    ),
    "LayerNorm": (
        FEATURES,
        lambda s: peers(nn.LayerNorm(s[1]), None, cv.LayerNorm(s[1]), ct.LayerNorm(s[1])),
    ),
    "RMSNorm": (
        FEATURES,
        lambda s: peers(nn.RMSNorm(s[1]), None, cv.RMSNorm(s[1]), ct.RMSNorm(s[1])),
    ),
    "MaxPool1d": (SERIES, lambda _: peers(nn.MaxPool1d(2), complextorch=ct.MagMaxPool1d(2))),
    "MaxPool2d": (
        IMAGES,
        lambda _: peers(
            nn.MaxPool2d(2), cp.ComplexMaxPool2d(2), cv.MaxPool2d(2), ct.MagMaxPool2d(2)
        ),
    ),
    "MaxPool3d": (VOLUMES, lambda _: peers(nn.MaxPool3d(2), complextorch=ct.MagMaxPool3d(2))),
    "SplitMaxPool2d": (
        IMAGES,
        lambda _: {"argand": nn.SplitMaxPool2d(2), "PyTorch": split_max_pool},
    ),
    "AvgPool1d": (SERIES, lambda _: peers(nn.AvgPool1d(2), complextorch=ct.AvgPool1d(2))),
    "AvgPool2d": (
        IMAGES,
        lambda _: peers(
            nn.AvgPool2d(2),
            partial(cpf.complex_avg_pool2d, kernel_size=2),
            cv.AvgPool2d(2, 2),
            ct.AvgPool2d(2),
        ),
    ),
    "AvgPool3d": (VOLUMES, lambda _: peers(nn.AvgPool3d(2), complextorch=ct.AvgPool3d(2))),
    "AdaptiveAvgPool2d to 1": (
        IMAGES,
        lambda _: peers(
            nn.AdaptiveAvgPool2d(1), None, cv.AdaptiveAvgPool2d(1), ct.AdaptiveAvgPool2d(1)
        ),
    ),
    "AdaptiveAvgPool2d to 5": (
        IMAGES,
        lambda _: peers(
            nn.AdaptiveAvgPool2d(5), None, cv.AdaptiveAvgPool2d(5), ct.AdaptiveAvgPool2d(5)
        ),
    ),
    "Upsample, nearest": (IMAGES, partial(upsample, "nearest")),
    "Upsample, linear": (SERIES, partial(upsample, "linear")),
    "Upsample, bilinear": (IMAGES, partial(upsample, "bilinear")),
    "Dropout": (
        IMAGES,
        lambda _: peers(nn.Dropout(), cp.ComplexDropout(), cv.Dropout(), ct.Dropout()),
    ),
    "Dropout2d": (
        IMAGES,
        lambda _: peers(nn.Dropout2d(), cp.ComplexDropout2d(), cv.Dropout2d(), ct.Dropout2d()),
    ),
    "CReLU": (IMAGES, lambda _: peers(nn.CReLU(), cp.ComplexReLU(), cv.CReLU(), ct.CReLU(False))),
    "ModReLU": (IMAGES, lambda _: peers(nn.ModReLU(), None, cv.modReLU(), ct.modReLU(-0.1, True))),
    "ZReLU": (IMAGES, lambda _: peers(nn.ZReLU(), None, cv.zReLU(), ct.zReLU())),
    "Cardioid": (IMAGES, lambda _: peers(nn.Cardioid(), None, cv.Cardioid(), ct.CVCardiod())),
    "SplitTanh": (IMAGES, lambda _: peers(nn.SplitTanh(), None, cv.CTanh(), ct.CVSplitTanh())),
    "AmplitudeTanh": (IMAGES, lambda _: peers(nn.AmplitudeTanh(), complextorch=ct.CVPolarTanh())),
    "Abs": (IMAGES, lambda _: peers(nn.Abs(), None, cv.Mod(), ct.Mod())),
    "Split(GELU)": (
        IMAGES,
        lambda _: peers(nn.Split(torch.nn.GELU()), None, cv.CGELU(), ct.CGELU()),
    ),
    "AmplitudePhase(log1p)": (
        IMAGES,
        lambda _: peers(nn.AmplitudePhase(torch.log1p), complextorch=ct.CVPolarLog()),
    ),
    "GRU": (TOKENS, partial(recurrent, "GRU")),
    "LSTM": (TOKENS, partial(recurrent, "LSTM")),
    "MultiheadAttention": (TOKENS, attention),
    "MSELoss": (FEATURES, partial(losses, argand=nn.MSELoss(), torchcvnn=cv.ComplexMSELoss())),
    "L1Loss": (FEATURES, partial(losses, argand=nn.L1Loss(), PyTorch=torch.nn.L1Loss())),
    "L2Loss": (
        FEATURES,
        partial(losses, argand=nn.L2Loss(), PyTorch=lambda z, y: (z - y).norm(dim=1).mean()),
    ),
}


def stepper(layer, z, repeats):
    def forward():
        output = layer(z)
        return output[0] if isinstance(output, tuple) else output

    parameters = list(layer.parameters()) if isinstance(layer, torch.nn.Module) else []
    optimizer = torch.optim.Adam(parameters) if parameters else None
    grad = torch.randn_like(forward())

    def step():
        for _ in range(repeats):
            z.grad = None
            forward().backward(grad)
            if optimizer:
                optimizer.step()
                optimizer.zero_grad()

    return step


def row(name, shape, contenders, layout=torch.contiguous_format):
    z = torch.randn(shape, dtype=torch.complex64).contiguous(memory_format=layout).requires_grad_()
    repeats = 10 if math.prod(shape) < 10_000 else 1
    steps = {peer: stepper(layer, z, repeats) for peer, layer in contenders.items()}
    timings = {
        peer: Timing(timing.seconds / repeats, timing.megabytes)
        for peer, timing in interleaved(steps, rounds=5 if repeats == 1 else 25).items()
    }
    note = "channels-last" if layout == torch.channels_last else ""
    return Row(f"{name}, {'×'.join(map(str, shape))}", timings, note)


def measure(data):
    """Set LAYERS to a regular expression to time only some."""
    torch.manual_seed(0)
    for name, (shapes, build) in LAYERS.items():
        if re.search(os.environ.get("LAYERS", ""), name):
            yield from (row(name, shape, build(shape)) for shape in shapes)
            if name in ("BatchNorm2d", "MaxPool2d", "AvgPool2d", "CReLU"):
                yield row(name, shapes[1], build(shapes[1]), torch.channels_last)


if __name__ == "__main__":
    main(measure)
