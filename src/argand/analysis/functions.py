"""Rules for torch's functions of one value that depends on the input."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from argand.analysis.facts import AffineMap, FixedMap, NoRuleError, Statement, discontinuous, names
from argand.analysis.gains import blockwise, max_pool_gain, normalization_gain, sample_norm
from argand.analysis.trace import Call, Value, leaves
from argand.norms import LinearMap, linear_map
from argand.norms.layers import convolution

CallRule = Callable[[Call], Statement]
RULES: dict[str, CallRule] = {}
IDENTITY = torch.ones(1, 1, 1, dtype=torch.float64)  # the kernel of a layer that is only a bias

# Each entry moves to one place, or changes its type.
REARRANGEMENTS = names(
    """H T adjoint cdouble cfloat channel_shuffle clone conj conj_physical contiguous cpu cuda data
    detach double fft_fftshift fft_ifftshift flatten flip float mH mT moveaxis movedim neg
    negative permute pixel_shuffle pixel_unshuffle pos ravel reshape reshape_as resolve_conj
    resolve_neg roll rot90 squeeze swapaxes swapdims t to transpose type type_as unflatten
    unsqueeze view view_as view_as_complex view_as_real"""
)
# Affine maps with no negative weight, which `gains.averaging_gain` measures.
AVERAGES = {
    *names(
        """broadcast_to chunk cumsum diagonal expand expand_as fold getitem imag index_select
    interpolate mean narrow pad real repeat repeat_interleave select split sum tensor_split tile
    unbind unfold"""
    ),
    *(f"{kind}avg_pool{dims}d" for kind in ("", "adaptive_") for dims in (1, 2, 3)),
}
# The steepest slope on real input, rounded up. On complex input most of these have none.
_SLOPES = {
    **dict.fromkeys(names("amax amin asinh atan clamp clamp_max clamp_min clip cos"), 1.0),
    **dict.fromkeys(names("hardtanh log_sigmoid max min maximum minimum relu relu6 sin"), 1.0),
    **dict.fromkeys(names("logsumexp nan_to_num softshrink softsign tanh tanhshrink"), 1.0),
    "erf": 1.1284,
    "gelu": 1.13,
    "hardsigmoid": 0.16667,
    "hardswish": 1.5,
    "mish": 1.089,
    "selu": 1.7581,
    "sigmoid": 0.25,
    "silu": 1.1,
    "softmax": 0.5,
    "softmin": 0.5,
}
_JUMPS = {
    "angle": "the real and imaginary parts",
    "hardshrink": "softshrink",
    "sgn": "argand.nn.AmplitudeTanh",
    "sign": "tanh",
    **dict.fromkeys(["ceil", "floor", "round", "trunc"], "no rounding"),
}
# Each entry of the result depends on the same entry of each argument alone.
ENTRYWISE = (_SLOPES.keys() - names("amax amin logsumexp max min softmax softmin")) | names(
    """abs absolute add celu clone contiguous div divide double elu float leaky_relu mul multiply
    neg negative prelu radd rmul rsub softplus sub subtract to true_divide truediv"""
)


def _rule(*names: str) -> Callable[[CallRule], CallRule]:
    def add(rule: CallRule) -> CallRule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return add


def _each_dimension(*stems: str) -> list[str]:
    return [stem.format(dims) for stem in stems for dims in (1, 2, 3)]


def _input(call: Call, real: bool = False) -> Value:
    """The first argument, which must be the one that depends on the input."""
    value = call.argument(0, "input")
    if not isinstance(value, Value):
        raise NoRuleError("an argument other than the first depends on the input")
    if real and value.tensor.is_complex():
        raise NoRuleError("it has no Lipschitz constant on complex input")
    return value


@_rule(*REARRANGEMENTS)
def _rearrangement(call: Call) -> Statement:
    if call.name == "view" and call.outputs[0].tensor.dtype != _input(call).tensor.dtype:
        raise NoRuleError("it reads the bits as another type")
    return FixedMap(1.0, offset=0.0)


@_rule("abs", "absolute")
def _modulus(call: Call) -> Statement:
    return FixedMap(1.0, offset=0.0)


@_rule(*_SLOPES)
def _slope(call: Call) -> Statement:
    return _SLOPES[call.name] * math.sqrt(call.copies(_input(call, real=True)))


@_rule(*_JUMPS)
def _jump(call: Call) -> Statement:
    return discontinuous(_JUMPS[call.name])


@_rule("leaky_relu", "elu", "prelu")
def _two_slopes(call: Call) -> Statement:
    _input(call, real=True)
    name = {"leaky_relu": "negative_slope", "elu": "alpha", "prelu": "weight"}[call.name]
    slopes = torch.as_tensor(call.argument(1, name, 1.0), dtype=torch.float64).detach()
    return max(1.0, float(slopes.nan_to_num(math.inf, math.inf).abs().max()))


@_rule("celu")
def _celu(call: Call) -> Statement:
    if call.argument(1, "alpha", 1.0) < 0:
        raise NoRuleError("it grows exponentially with a negative alpha")
    return 1.0


@_rule("softplus")
def _softplus(call: Call) -> Statement:
    # It jumps by e^−threshold/β at its threshold, which by default is below float32's rounding.
    if call.argument(2, "threshold", 20) < 20:
        return discontinuous("the default threshold")
    return 1.0


@_rule("log_softmax")
def _log_softmax(call: Call) -> Statement:
    """The Jacobian I − 1pᵀ is largest at a corner of the simplex."""
    dim, shape = call.argument(1, "dim"), _input(call, real=True).tensor.shape
    return math.sqrt(max(shape) if dim is None else shape[dim])


@_rule("alpha_dropout", "dropout", "feature_alpha_dropout", *_each_dimension("dropout{}d"))
def _dropout(call: Call) -> Statement:
    if call.argument(2, "training", call.kwargs.get("train")) and call.argument(1, "p", 0.5):
        raise NoRuleError("it is random even in eval mode; pass it training=self.training")
    return FixedMap(1.0, offset=0.0)


@_rule(*_each_dimension("max_pool{}d", "max_pool{}d_with_indices"))
def _max_pool(call: Call) -> Statement:
    sizes = call.argument(1, "kernel_size"), call.argument(2, "stride")
    dims = int(call.name.removeprefix("max_pool")[0])
    return max_pool_gain(dims, *sizes, call.argument(4, "dilation", 1))


@_rule(*_each_dimension("adaptive_max_pool{}d", "adaptive_max_pool{}d_with_indices"))
def _adaptive_max_pool(call: Call) -> Statement:
    sizes = zip(_input(call).tensor.shape, call.outputs[0].tensor.shape, strict=True)
    return math.sqrt(math.prod(math.ceil(m / n) + 1 for n, m in sizes if n % m))


@_rule(*(f"fft_{kind}fft{dims}" for kind in ("", "i", "r", "ir") for dims in ("", "2", "n")))
def _fourier(call: Call) -> Statement:
    """A multiple of a unitary map, which an impulse shows. Real ones keep half the spectrum."""

    def impulse(like: Tensor) -> Tensor:
        signal = like.new_zeros(like.shape, dtype=torch.promote_types(like.dtype, torch.float64))
        signal.view(-1)[0] = 1
        return signal

    halved = math.sqrt(2) if "rfft" in call.name else 1.0
    return FixedMap(halved * float(call.replay(impulse)[0].norm()), offset=0.0)


@_rule("layer_norm", "group_norm", "rms_norm")
def _normalization(call: Call) -> Statement:
    dtype = _input(call, real=True).tensor.dtype
    eps = call.argument(3 if call.name == "rms_norm" else 4, "eps", 1e-5)
    smallest = min(torch.finfo(dtype).eps, torch.finfo(torch.float32).eps)
    return normalization_gain(call.argument(2, "weight"), smallest if eps is None else eps)


@_rule("norm", "linalg_vector_norm", "normalize")
def _length(call: Call) -> Statement:
    if call.argument(1, "p", call.kwargs.get("ord", 2)) not in (2, "fro"):
        raise NoRuleError("only the Euclidean norm has a rule")
    if call.name != "normalize":
        return 1.0
    return normalization_gain(None, call.argument(3, "eps", 1e-12) ** 2)


@_rule("batch_norm", "instance_norm")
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
    return blockwise(scales.view(-1, 1, 1), _input(call).width)


@_rule("linear")
def _linear(call: Call) -> Statement:
    return _matrix_product(call.argument(1, "weight"), _input(call))


@_rule("matmul", "mm", "mv", "rmatmul")
def _matmul(call: Call) -> Statement:
    left, right = call.args[::-1] if call.name == "rmatmul" else (*call.args, *call.kwargs.values())
    if isinstance(left, Value):
        return _matrix_product(right.T if right.dim() == 2 else right, left)
    return _matrix_product(left, right)


@_rule("einsum")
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
    if not is_plain or copies % 1 or call.outputs[0].width != copies * groups * rows:
        raise NoRuleError("it broadcasts, or sums an axis of one operand alone")
    kernel = weight.permute([i for role in axes for i in role]).reshape(groups, rows, columns)
    return AffineMap(LinearMap(kernel, copies=int(copies)), offset=0.0)


def _matrix_product(matrix: Tensor, x: Value) -> AffineMap:
    if matrix.dim() > 2:
        raise NoRuleError("its constant is a batch of matrices")
    matrix = torch.atleast_2d(matrix)
    return AffineMap(linear_map(matrix, (math.ceil(x.width / matrix.shape[1]), matrix.shape[1])))


@_rule(*_each_dimension("conv{}d", "conv_transpose{}d"))
def _convolution(call: Call) -> Statement:
    x, weight = _input(call), call.argument(1, "weight")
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


@_rule("mul", "multiply", "rmul", "div", "divide", "true_divide", "truediv")
def _scaling(call: Call) -> Statement:
    factor, width = operand(call), call.outputs[0].width
    if "div" in call.name:
        _input(call)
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


@_rule("add", "radd", "sub", "subtract", "rsub")
def _shift(call: Call) -> Statement:
    """A tensor may have been fitted, so adding one is a layer: the identity with a bias."""
    alpha = (
        1
        if isinstance(call.args[0], Value) and call.name != "rsub"
        else call.kwargs.get("alpha", 1)
    )
    if abs(alpha) != 1:
        raise NoRuleError("it has an alpha; multiply by it instead")
    if not isinstance(shift := operand(call), Tensor):
        return 1.0
    if not shift.any():  # the start of a running total
        return _broadcast(call)
    offset = sample_norm(call.replay(torch.zeros_like))
    return [*_broadcast(call), blockwise(IDENTITY, call.outputs[0].width, offset)]


def operand(call: Call) -> Any:
    """The argument of a binary operation that does not depend on the input."""
    first = call.argument(0, "input")
    return call.argument(1, "other") if isinstance(first, Value) else first


def _broadcast(call: Call) -> list[FixedMap]:
    copies = call.copies(call.inputs[0])
    return [FixedMap(math.sqrt(copies), offset=0.0)] if copies > 1 else []
