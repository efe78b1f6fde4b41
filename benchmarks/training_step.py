"""One step of the paper's CNN: forward, backward and SGD with momentum, in eager mode.

Each library builds the network from its own layers, and gets the same images. argand is timed
twice: as `ComplexCNN`, and as a plain `Sequential` of its layers.
"""

from functools import partial

import complextorch.nn as ct
import torch
import torchcvnn.nn as cv
from complexPyTorch import complexLayers as cp
from torch.nn import functional

from argand import nn
from argand.models import ComplexCNN
from benchmarks.timing import Row, interleaved, main

CASES = [
    ("MNIST", (1024, 1, 28, 28), [[10], [20]], 10),
    ("CIFAR-10", (128, 3, 32, 32), [[10], [20]], 10),
    ("Tiny ImageNet", (128, 3, 64, 64), [[10], [20, 20]], 200),
]


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def relu(z):
    return torch.view_as_complex(torch.view_as_real(z).relu())


def max_pool(z):
    _, indices = functional.max_pool2d(z.detach().abs(), 2, return_indices=True)
    return z.flatten(2).gather(2, indices.flatten(2)).view(indices.shape)


_conv = partial(torch.nn.Conv2d, dtype=torch.complex64)
_linear = partial(torch.nn.Linear, dtype=torch.complex64)
# The convolution, dense layer, activation and pool of each. PyTorch has only the first two.
PEERS = {
    "PyTorch": (_conv, _linear, lambda: Function(relu), lambda _: Function(max_pool)),
    "complexPyTorch": (cp.ComplexConv2d, cp.ComplexLinear, cp.ComplexReLU, cp.ComplexMaxPool2d),
    "torchcvnn": (_conv, _linear, cv.CReLU, cv.MaxPool2d),
    "complextorch": (ct.Conv2d, ct.Linear, partial(ct.CReLU, inplace=False), ct.MagMaxPool2d),
}


def rebuilt(model, conv, linear, activation, pool):
    """The same architecture from a peer's layers."""
    makers = {
        nn.Conv2d: lambda layer: conv(layer.in_channels, layer.out_channels, 5),
        nn.Linear: lambda layer: linear(layer.in_features, layer.out_features),
        nn.CReLU: lambda _: activation(),
        nn.MaxPool2d: lambda _: pool(2),
        nn.Abs: lambda _: Function(torch.abs),
        torch.nn.Flatten: lambda _: torch.nn.Flatten(),
        torch.nn.Linear: lambda layer: torch.nn.Linear(layer.in_features, layer.out_features),
    }
    return torch.nn.Sequential(*(makers[type(layer)](layer) for layer in model.layers))


def stepper(model, images, labels):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step():
        optimizer.zero_grad()
        functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return step


def measure(data):
    torch.manual_seed(0)
    for name, shape, stages, classes in CASES:
        images, labels = torch.randn(shape), torch.randint(classes, shape[:1])
        model, other = (ComplexCNN(shape[1:], classes, stages=stages) for _ in range(2))
        steps = {"argand": stepper(model, images, labels)}
        steps["layers"] = stepper(other.layers, images, labels)
        for library, kinds in PEERS.items():
            steps[library] = stepper(rebuilt(model, *kinds), images + 0j, labels)
        timings = interleaved(steps, rounds=5 if images.numel() > 5e5 else 15)
        peers = {library: timings[library] for library in PEERS}
        for key, form in [("argand", "`ComplexCNN`"), ("layers", "its layers one by one")]:
            ratio = peers["complexPyTorch"].seconds / timings[key].seconds
            yield Row(
                f"Training step, {name}, {'×'.join(map(str, shape))}: {form}",
                {"argand": timings[key], **peers},
                f"{ratio:.1f}x complexPyTorch",
            )


if __name__ == "__main__":
    main(measure)
