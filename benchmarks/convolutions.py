"""Convolutions and dense layers beside every peer's: forward, backward and an Adam step.

torchcvnn and complextorch use PyTorch's complex layers; complextorch also has its own by Gauss's
trick. Peers get real input already converted to complex.
"""

import statistics
from functools import partial

import torch
from complexPyTorch import complexLayers
from complextorch.nn import gauss

from argand import nn
from benchmarks.layers import stepper
from benchmarks.timing import Row, Timing, interleaved, main

# A layer's name, its arguments and options, and the shape of its input.
WIDE = [
    *(
        ("Conv2d", (width, width, taps), {"padding": taps // 2}, (16, width, side, side))
        for width, side in [(32, 32), (64, 32), (128, 16)]
        for taps in (3, 5)
    ),
    *(("Conv1d", (width, width, 7), {"padding": 3}, (16, width, 1024)) for width in (32, 64, 128)),
]
OTHERS = [
    ("Conv1d", (16, 16, 63), {}, (64, 16, 1024)),
    ("Conv1d", (4, 8, 5), {}, (8, 4, 64)),
    ("Conv2d", (3, 10, 5), {}, (1, 3, 32, 32)),
    ("Conv2d", (64, 64, 1), {}, (16, 64, 32, 32)),
    ("Conv2d", (64, 64, 3), {"stride": 2}, (16, 64, 32, 32)),
    ("Conv2d", (32, 32, 3), {"dilation": 2}, (16, 32, 32, 32)),
    ("Conv2d", (64, 64, 3), {"groups": 64}, (16, 64, 32, 32)),
    ("Conv1d", (32, 32, 15), {"groups": 32}, (32, 32, 1024)),
    ("Conv2d", (256, 256, 3), {"padding": 1}, (8, 256, 4, 4)),
    ("Conv3d", (8, 16, 3), {}, (4, 8, 16, 16, 16)),
    ("ConvTranspose2d", (64, 32, 4), {"stride": 2}, (16, 64, 16, 16)),
    ("Linear", (64, 32), {}, (32, 64)),
    ("Linear", (2048, 512), {}, (64, 2048)),
    ("Linear", (512, 512), {}, (1024, 512)),
]
REAL_INPUT = [
    ("Conv2d", (3, 32, 3), {}, (32, 3, 32, 32)),
    ("Linear", (1000, 500), {}, (512, 1000)),
]


def compare(name, arguments, options, shape, dtype=torch.complex64):
    kinds = {
        "argand": getattr(nn, name),
        "PyTorch": partial(getattr(torch.nn, name), dtype=torch.complex64),
        "complexPyTorch": getattr(complexLayers, f"Complex{name}", None),
        "complextorch": getattr(gauss, name, None),
    }
    layers = {library: kind(*arguments, **options) for library, kind in kinds.items() if kind}
    input = torch.randn(shape, dtype=dtype)
    steps = {
        library: stepper(layer, (input + (0 if library == "argand" else 0j)).requires_grad_(), 1)
        for library, layer in layers.items()
    }
    words = [*map(str, arguments), *(f"{key}={value}" for key, value in options.items())]
    size = "×".join(map(str, shape))
    work = f"`{name}({', '.join(words)})` on {'' if input.is_complex() else 'real '}{size}"
    return Row(work, interleaved(steps, rounds=11 if input.numel() > 1e5 else 101))


def geometric_mean(work, rows):
    """Our mean time, beside that of whichever peer is fastest in each row."""
    ours = [row.timings["argand"] for row in rows]
    best = [
        min((t for name, t in row.timings.items() if name != "argand"), key=lambda t: t.seconds)
        for row in rows
    ]

    def mean(timings):
        seconds = statistics.geometric_mean(t.seconds for t in timings)
        return Timing(seconds, max(t.megabytes for t in timings))

    return Row(work, {"argand": mean(ours), "the fastest on each": mean(best)})


def measure(data):
    torch.manual_seed(0)
    wide = [compare(*case) for case in WIDE]
    yield from wide
    yield geometric_mean("The wide convolutions above, geometric mean", wide)
    yield from (compare(*case) for case in OTHERS)
    yield from (compare(*case, dtype=torch.float32) for case in REAL_INPUT)


if __name__ == "__main__":
    main(measure)
