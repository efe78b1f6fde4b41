"""Rules for torch's functions that are no layer: activations, pools and rearrangements."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from argand.analysis.facts import FixedMap, NoRuleError, Statement, discontinuous, names
from argand.analysis.gains import max_pool_gain, normalization_gain
from argand.analysis.trace import Call, Value

CallRule = Callable[[Call], Statement]
RULES: dict[str, CallRule] = {}


# Each entry moves to one place, or changes its type.
REARRANGEMENTS = names(
    """H T adjoint bfloat16 cdouble cfloat channel_shuffle clone conj conj_physical contiguous cpu
    cuda data detach double fft_fftshift fft_ifftshift flatten flip float half mH mT moveaxis
    movedim neg negative permute pixel_shuffle pixel_unshuffle pos ravel reshape reshape_as
    resolve_conj resolve_neg roll rot90 squeeze swapaxes swapdims t to transpose type type_as
    unflatten unsqueeze view view_as view_as_complex view_as_real"""
)
# Affine maps with no negative weight, which `gains.averaging_gain` measures.
AVERAGES = {
    *names(
        """broadcast_to chunk cumsum diagonal expand expand_as fold gather getitem imag index_select
    interpolate mean narrow pad real repeat repeat_interleave select split sum tensor_split tile
    tril triu unbind unfold"""
    ),
    *(f"{kind}avg_pool{dims}d" for kind in ("", "adaptive_") for dims in (1, 2, 3)),
}
# The steepest slope on real input, rounded up. On complex input most of these have none.
_SLOPES = {
    **dict.fromkeys(names("amax amin asinh atan clamp clamp_max clamp_min clip cos"), 1.0),
    **dict.fromkeys(names("hardtanh log_sigmoid max min maximum minimum relu relu6 sin"), 1.0),
    **dict.fromkeys(names("logsumexp masked_fill nan_to_num softshrink softsign tanh"), 1.0),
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
    "tanhshrink": 1.0,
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


def rule_for(*names: str) -> Callable[[CallRule], CallRule]:
    """Enter a rule in `RULES` under each of these function names."""

    def add(rule: CallRule) -> CallRule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return add


def each_dimension(*stems: str) -> list[str]:
    """Each stem with 1, 2 and 3 in place of "{}"."""
    return [stem.format(dims) for stem in stems for dims in (1, 2, 3)]


def first_input(call: Call, real: bool = False) -> Value:
    """The first argument, which must be the one that depends on the input."""
    value = call.argument(0, "input")
    if not isinstance(value, Value):
        raise NoRuleError("an argument other than the first depends on the input")
    if real and value.tensor.is_complex():
        raise NoRuleError("it has no Lipschitz constant on complex input")
    return value


@rule_for(*REARRANGEMENTS)
def _rearrangement(call: Call) -> Statement:
    if call.name == "view" and call.outputs[0].tensor.dtype != first_input(call).tensor.dtype:
        raise NoRuleError("it reads the bits as another type")
    return FixedMap(1.0, offset=0.0)


@rule_for("abs", "absolute")
def _modulus(call: Call) -> Statement:
    return FixedMap(1.0, offset=0.0)


@rule_for(*_SLOPES)
def _slope(call: Call) -> Statement:
    return _SLOPES[call.name] * math.sqrt(call.copies(first_input(call, real=True)))


@rule_for(*_JUMPS)
def _jump(call: Call) -> Statement:
    return discontinuous(_JUMPS[call.name])


@rule_for("leaky_relu", "elu", "prelu")
def _two_slopes(call: Call) -> Statement:
    first_input(call, real=True)
    if call.name == "elu" and (call.args[2:] or call.kwargs.keys() & {"scale", "input_scale"}):
        raise NoRuleError("it has a scale; multiply by it instead")
    name = {"leaky_relu": "negative_slope", "elu": "alpha", "prelu": "weight"}[call.name]
    slopes = torch.as_tensor(call.argument(1, name, 1.0), dtype=torch.float64).detach()
    return max(1.0, float(slopes.nan_to_num(math.inf, math.inf).abs().max()))


@rule_for("celu")
def _celu(call: Call) -> Statement:
    if call.argument(1, "alpha", 1.0) < 0:
        raise NoRuleError("it grows exponentially with a negative alpha")
    return 1.0


@rule_for("softplus")
def _softplus(call: Call) -> Statement:
    # It jumps by e^−threshold/β at its threshold, which by default is below float32's rounding.
    if call.argument(2, "threshold", 20) < 20:
        return discontinuous("the default threshold")
    return 1.0


@rule_for("log_softmax")
def _log_softmax(call: Call) -> Statement:
    """The Jacobian I − 1pᵀ is largest at a corner of the simplex."""
    dim, shape = call.argument(1, "dim"), first_input(call, real=True).tensor.shape
    return math.sqrt(max(shape) if dim is None else shape[dim])


@rule_for("alpha_dropout", "dropout", "feature_alpha_dropout", *each_dimension("dropout{}d"))
def _dropout(call: Call) -> Statement:
    if call.argument(2, "training", call.kwargs.get("train")) and call.argument(1, "p", 0.5):
        raise NoRuleError("it is random even in eval mode; pass it training=self.training")
    return FixedMap(1.0, offset=0.0)


@rule_for(*each_dimension("max_pool{}d", "max_pool{}d_with_indices"))
def _max_pool(call: Call) -> Statement:
    sizes = call.argument(1, "kernel_size"), call.argument(2, "stride")
    dims = int(call.name.removeprefix("max_pool")[0])
    return max_pool_gain(dims, *sizes, call.argument(4, "dilation", 1))


@rule_for(*each_dimension("adaptive_max_pool{}d", "adaptive_max_pool{}d_with_indices"))
def _adaptive_max_pool(call: Call) -> Statement:
    sizes = zip(first_input(call).tensor.shape, call.outputs[0].tensor.shape, strict=True)
    return math.sqrt(math.prod(math.ceil(m / n) + 1 for n, m in sizes if n % m))


@rule_for(*(f"fft_{kind}fft{dims}" for kind in ("", "i", "r", "ir") for dims in ("", "2", "n")))
def _fourier(call: Call) -> Statement:
    """A multiple of a unitary map, which an impulse shows. Real ones keep half the spectrum."""

    def impulse(like: Tensor) -> Tensor:
        signal = like.new_zeros(like.shape, dtype=torch.promote_types(like.dtype, torch.float64))
        signal.view(-1)[0] = 1
        return signal

    halved = math.sqrt(2) if "rfft" in call.name else 1.0
    return FixedMap(halved * float(call.replay(impulse)[0].norm()), offset=0.0)


@rule_for("layer_norm", "group_norm", "rms_norm")
def _normalization(call: Call) -> Statement:
    dtype = first_input(call, real=True).tensor.dtype
    eps = call.argument(3, "eps") if call.name == "rms_norm" else call.argument(4, "eps", 1e-5)
    smallest = min(torch.finfo(dtype).eps, torch.finfo(torch.float32).eps)
    return normalization_gain(call.argument(2, "weight"), smallest if eps is None else eps)


@rule_for("norm", "linalg_vector_norm", "normalize")
def _length(call: Call) -> Statement:
    if call.argument(1, "p", call.kwargs.get("ord", 2)) not in (2, "fro"):
        raise NoRuleError("only the Euclidean norm has a rule")
    if call.name != "normalize":
        return 1.0
    return normalization_gain(None, call.argument(3, "eps", 1e-12) ** 2)
