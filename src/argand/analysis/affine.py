"""Rules for torch's functions that count as a layer x ↦ Ax + c."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from argand.analysis.facts import AffineMap, FixedMap, NoRuleError, Statement, discontinuous
from argand.analysis.functions import each_dimension, first_input, rule_for
from argand.analysis.gains import blockwise, normalization_gain, sample_norm
from argand.analysis.trace import Call, Value, leaves
from argand.norms import LinearMap, linear_map
from argand.norms.layers import convolution

IDENTITY = torch.ones(1, 1, 1, dtype=torch.float64)  # the kernel of a layer that is only a bias


@rule_for("batch_norm", "instance_norm")
def _running_normalization(call: Call) -> Statement:
    if call.function not in (torch.nn.functional.batch_norm, torch.nn.functional.instance_norm):
        raise NoRuleError("only its form in torch.nn.functional has a rule")
    weight, eps = call.argument(3, "weight"), call.argument(7, "eps", 1e-5)
    if call.name == "instance_norm" and call.argument(5, "use_input_stats", True):
        return normalization_gain(weight, eps)
    if call.argument(5, "training", False):
        raise NoRuleError("it uses each batch's own statistics; keep running statistics")
    scales = (call.argument(2, "running_var").double() + eps).rsqrt()
    scales = scales if weight is None else scales * weight
    return blockwise(scales.view(-1, 1, 1), first_input(call).width)


@rule_for("linear")
def _linear(call: Call) -> Statement:
    return _matrix_product(call.argument(1, "weight"), first_input(call))


@rule_for("matmul", "mm", "mv", "rmatmul")
def _matmul(call: Call) -> Statement:
    second = {"mm": "mat2", "mv": "vec"}.get(call.name, "other")
    factors = call.argument(0, "input"), call.argument(1, second)
    left, right = factors[::-1] if call.name == "rmatmul" else factors
    if isinstance(left, Value):
        return _matrix_product(right.T if right.dim() == 2 else right, left)
    return _matrix_product(left, right)


@rule_for("einsum")
def _einsum(call: Call) -> Statement:
    """One constant operand is a batch of matrices, from the axes that it sums to those it adds."""
    equation, *operands = leaves(call.args, str | Tensor | Value)
    terms = equation.replace(" ", "").replace("->", ",").split(",")
    if len(operands) != 2 or len(terms) != 3:
        raise NoRuleError("only a form with two operands and '->' has a rule")
    side = int(isinstance(operands[0], Value))
    weight, own, given, result = operands[side], terms[side], terms[1 - side], terms[2]
    x = operands[1 - side]
    roles = [(True, True), (False, True), (True, False)]
    axes = [[i for i, a in enumerate(own) if (a in given, a in result) == role] for role in roles]
    groups, rows, columns = (math.prod(weight.shape[i] for i in role) for role in axes)
    copies = x.width / (groups * columns)
    is_plain = "." not in own and len(set(own)) == len(own) == sum(map(len, axes))
    letters = given.replace("...", "." * (x.tensor.dim() - len(given) + 3))
    sizes = dict(zip(letters, x.tensor.shape, strict=True))
    is_plain = is_plain and all(
        sizes.get(a, n) == n for a, n in zip(own, weight.shape, strict=True)
    )
    if not is_plain or copies % 1 or call.outputs[0].width != copies * groups * rows:
        raise NoRuleError("it broadcasts, or sums an axis of one operand alone")
    kernel = weight.permute([i for role in axes for i in role]).reshape(groups, rows, columns)
    return AffineMap(LinearMap(kernel, copies=int(copies)), offset=0.0)


def _matrix_product(matrix: Tensor, x: Value) -> AffineMap:
    if matrix.dim() > 2:
        raise NoRuleError("its constant is a batch of matrices")
    matrix = torch.atleast_2d(matrix)
    return AffineMap(linear_map(matrix, (math.ceil(x.width / matrix.shape[1]), matrix.shape[1])))


@rule_for(*each_dimension("conv{}d", "conv_transpose{}d"))
def _convolution(call: Call) -> Statement:
    x, weight = first_input(call), call.argument(1, "weight")
    shape, transposed = x.tensor.shape[1 - weight.dim() :], "transpose" in call.name
    operator = convolution(
        weight,
        shape,
        stride=call.argument(3, "stride", 1),
        padding=call.argument(4, "padding", 0),
        dilation=call.argument(7 if transposed else 5, "dilation", 1),
        groups=call.argument(6, "groups", 1),
        output_padding=call.argument(5, "output_padding", 0) if transposed else None,
    )
    return AffineMap(replace(operator, copies=math.ceil(x.width / shape.numel())))


@rule_for("mul", "multiply", "rmul", "div", "divide", "true_divide", "truediv")
def _scaling(call: Call) -> Statement:
    factor, width = operand(call), call.outputs[0].width
    if "div" in call.name:
        first_input(call)
        if call.kwargs.get("rounding_mode"):
            return discontinuous("no rounding")
        if not isinstance(factor, Tensor) and factor == 0:
            raise NoRuleError("it divides by zero")
    if not isinstance(factor, Tensor):
        gain = abs(1 / factor if "div" in call.name else factor)
        return FixedMap(gain, offset=0.0)
    factors = factor.to(torch.promote_types(factor.dtype, torch.float64)).reshape(-1, 1, 1)
    layer = blockwise(1 / factors if "div" in call.name else factors, width, offset=0.0)
    return [*_broadcast(call), layer]


@rule_for("add", "radd", "sub", "subtract", "rsub")
def _shift(call: Call) -> Statement:
    """A tensor may have been fitted, so adding one is a layer: the identity with a bias."""
    is_scaled = isinstance(scaled_by_alpha(call), Value) and abs(call.kwargs.get("alpha", 1)) != 1
    if is_scaled or len(call.args) > 2:  # torch still takes add(input, alpha, other)
        raise NoRuleError("it has an alpha; multiply by it instead")
    if not isinstance(shift := operand(call), Tensor):
        return 1.0
    if not shift.any():  # the start of a running total
        return _broadcast(call)
    offset = sample_norm(call.replay(torch.zeros_like))
    return [*_broadcast(call), blockwise(IDENTITY, call.outputs[0].width, offset)]


def scaled_by_alpha(call: Call) -> Any:
    """The term of a sum or a difference that `alpha` multiplies."""
    return call.argument(0, "input") if call.name == "rsub" else call.argument(1, "other")


def operand(call: Call) -> Any:
    """The argument of a binary operation that does not depend on the input."""
    first = call.argument(0, "input")
    return call.argument(1, "other") if isinstance(first, Value) else first


def _broadcast(call: Call) -> list[FixedMap]:
    copies = call.copies(call.inputs[0])
    return [FixedMap(math.sqrt(copies), offset=0.0)] if copies > 1 else []
