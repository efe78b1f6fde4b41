"""Modules made from functions, and a search for inputs that a module pulls apart."""

import copy

import torch


class Calling(torch.nn.Module):
    """`function(x, *parts)`, where the parts are layers or fitted tensors."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.count = function, len(parts)
        for index, part in enumerate(parts):
            is_layer = isinstance(part, torch.nn.Module)
            setattr(self, f"part{index}", part if is_layer else torch.nn.Parameter(part))

    def forward(self, x):
        return self.function(x, *(getattr(self, f"part{i}") for i in range(self.count)))


def steepest_slope(module, like, steps=12):
    """The largest ‖f(x) − f(y)‖/‖x − y‖ found by power iteration on Jacobians, at many scales."""
    module = copy.deepcopy(module).double().eval()
    dtype = torch.cdouble if like.is_complex() else torch.double
    sizes = torch.logspace(-3, 1, 24, dtype=torch.double).view(-1, *[1] * (like.dim() - 1))
    x = sizes * torch.randn(len(sizes), *like.shape[1:], dtype=dtype)
    direction, best = torch.randn_like(x), 0.0
    with torch.no_grad():
        start = module(x.clone())
    for _ in range(steps):
        lengths = direction.flatten(1).norm(dim=1).clamp(min=1e-300).view_as(sizes)
        y = (x + 1e-4 * sizes * direction / lengths).requires_grad_()
        moved = (module(y.clone()) - start).reshape(len(x), -1).norm(dim=1)
        apart = (y - x).flatten(1).norm(dim=1)
        best = max(best, float((moved / apart).detach().nan_to_num().max()))
        (direction,) = torch.autograd.grad(moved.sum(), y)
    return best
