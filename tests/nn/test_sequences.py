import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.utils import rnn
from torch.testing import assert_close

from argand import InputError, nn
from tests.nn.checks import random, randomised

DOUBLE = {"dtype": torch.complex128}
FLAG = st.booleans()


def on_parts(function, *values):
    return torch.complex(function(*(z.real for z in values)), function(*(z.imag for z in values)))


def cell(layer, suffix, z, hidden, memory):
    def mapped(name, x):
        bias = getattr(layer, f"bias_{name}{suffix}") if layer.bias else 0
        return x @ getattr(layer, f"weight_{name}{suffix}").T + bias

    def gru(new, old, hidden):
        (r, u, n), (hr, hu, hn) = new.chunk(3, -1), old.chunk(3, -1)
        update = (u + hu).sigmoid()
        return (1 - update) * (n + (r + hr).sigmoid() * hn).tanh() + update * hidden

    if isinstance(layer, nn.GRU):
        return on_parts(gru, mapped("ih", z), mapped("hh", hidden), hidden), memory
    i, f, g, o = (mapped("ih", z) + mapped("hh", hidden)).chunk(4, -1)
    memory = on_parts(lambda i, f, g, c: f.sigmoid() * c + i.sigmoid() * g.tanh(), i, f, g, memory)
    hidden = on_parts(lambda o, c: o.sigmoid() * c.tanh(), o, memory)
    return hidden @ getattr(layer, f"weight_hr{suffix}").T if layer.proj_size else hidden, memory


def step_by_step(layer, z, hidden, memory):
    ends = []
    for depth in range(layer.num_layers):
        outputs = []
        for reverse in range(1 + layer.bidirectional):
            state, steps = (hidden[len(ends)], memory[len(ends)]), []
            for x in z.flip(0) if reverse else z:
                state = cell(layer, f"_l{depth}" + "_reverse" * reverse, x, *state)
                steps.append(state[0])
            outputs.append(torch.stack(steps[::-1] if reverse else steps))
            ends.append(state)
        z = torch.cat(outputs, dim=-1)
    return z, *map(torch.stack, zip(*ends, strict=True))


@settings(max_examples=40)
@given(st.sampled_from(["GRU", "LSTM", "projected"]), st.integers(1, 2), st.tuples(*[FLAG] * 5))
def test_recurrent_layers_follow_their_equations(kind, depth, flags):
    bias, batch_first, bidirectional, batched, started = flags
    projection = 2 if kind == "projected" else 0
    build = nn.GRU if kind == "GRU" else nn.LSTM
    layer = randomised(
        build(3, 4, depth, bias, batch_first, 0.0, bidirectional, projection, **DOUBLE)
    )
    batch, count = [2] * batched, depth * (1 + bidirectional)
    z = random(5, *batch, 3)
    start = random(count, *batch, projection or 4) * started, random(count, *batch, 4) * started
    expected, *ends = step_by_step(layer, z, *start)
    if batched and batch_first:
        z, expected = z.transpose(0, 1), expected.transpose(0, 1)
    output, end = layer(z, (start[0] if kind == "GRU" else start) if started else None)
    assert_close(output, expected)
    assert_close(end, ends[0] if kind == "GRU" else ends)


@pytest.mark.parametrize(("build", "projection"), [(nn.GRU, 0), (nn.LSTM, 0), (nn.LSTM, 5)])
def test_a_wide_layer_follows_them_on_a_short_sequence(build, projection):
    """Such a layer takes its steps itself, where a narrow one runs torch's kernel."""
    layer, z = build(3, 160, 2, bidirectional=True, proj_size=projection, **DOUBLE), random(3, 2, 3)
    start = random(4, 2, projection or 160), random(4, 2, 160)
    expected, *ends = step_by_step(layer, z, *start)
    gru = build is nn.GRU
    assert_close(layer(z, start[0] if gru else start), (expected, ends[0] if gru else ends))


@pytest.mark.parametrize("name", ["GRU", "LSTM"])
def test_real_weights_and_input_give_torchs_layer(name):
    real, ours = (getattr(lib, name)(3, 4, 2, bidirectional=True) for lib in (torch.nn, nn))
    ours.load_state_dict(real.state_dict())
    x = torch.randn(5, 2, 3)
    assert_close(ours(x)[0], real(x)[0] + 0j)


@pytest.mark.parametrize("build", [nn.GRU, nn.LSTM])
def test_a_packed_batch_equals_its_sequences_alone(build):
    layer, series = build(3, 4, 2, bidirectional=True, **DOUBLE), [random(n, 3) for n in (2, 5, 3)]
    start = random(4, 3, 4)

    def run(z, hidden):
        output, end = layer(z, hidden if build is nn.GRU else (hidden, 2 * hidden))
        return output, end if build is nn.GRU else end[1]

    packed, ends = run(rnn.pack_sequence(series, enforce_sorted=False), start)
    for i, output in enumerate(rnn.unpack_sequence(packed)):
        assert_close((output, ends[:, i]), run(series[i], start[:, i]))


@pytest.mark.parametrize("build", [nn.GRU, nn.LSTM])
def test_states_stay_bounded_and_dropout_acts_only_in_training(build):
    layer, z = build(2, 3, 2, dropout=0.5), 100 * random(300, 2, 2, dtype=torch.complex64)
    assert torch.view_as_real(layer(z)[0]).abs().max() <= 1
    assert not torch.equal(layer(z)[0], layer(z)[0])
    assert torch.equal(layer.eval()(z)[0], layer(z)[0])


def test_recurrent_layers_refuse_wrong_shapes():
    with pytest.raises(InputError, match="last of size 3"):
        nn.GRU(3, 4)(random(5, 2, 4))
    with pytest.raises(InputError, match=r"\(1, 2, 4\)"):
        nn.GRU(3, 4, **DOUBLE)(random(5, 2, 3), random(1, 1, 4))
    with pytest.raises(InputError, match="proj_size"):
        nn.GRU(3, 4, proj_size=2)


def head_by_head(layer, query, key, value, forbidden):
    """Attention for one sample, `(length, features)`."""
    apart = layer.q_proj_weight, layer.k_proj_weight, layer.v_proj_weight
    matrices = apart if layer.in_proj_weight is None else layer.in_proj_weight.chunk(3)
    inputs = zip((query, key, value), matrices, layer.in_proj_bias.chunk(3), strict=True)
    projected = [(z @ matrix.T + bias).chunk(layer.num_heads, -1) for z, matrix, bias in inputs]
    heads, weights = [], []
    for q, k, v in zip(*projected, strict=True):
        scores = (q @ k.mH).real / math.sqrt(q.shape[-1])
        weights.append(scores.masked_fill(forbidden, -math.inf).softmax(-1))
        heads.append((weights[-1] + 0j) @ v)
    return torch.cat(heads, -1) @ layer.out_proj.weight.T + layer.out_proj.bias, torch.stack(
        weights
    )


@given(st.integers(1, 3), st.sampled_from(["self", "cross", "other widths"]), FLAG, FLAG, FLAG)
def test_attention_follows_its_formula(heads, kind, causal, padded, need_weights):
    kdim, vdim = (2, 5) if kind == "other widths" else (6, 6)
    layer = randomised(
        nn.MultiheadAttention(6, heads, kdim=kdim, vdim=vdim, batch_first=True, **DOUBLE)
    )
    query = random(2, 4, 6)
    key, value = (query, query) if kind == "self" else (random(2, 5, kdim), random(2, 5, vdim))
    padding = (torch.arange(key.shape[1]) >= torch.tensor([[2], [4]])) & padded
    future = torch.ones(4, key.shape[1], dtype=torch.bool).triu(1) & causal
    output, weights = layer(
        query, key, value, padding if padded else None, need_weights, None, False, causal
    )
    for i in range(2):
        expected, expected_weights = head_by_head(
            layer, query[i], key[i], value[i], future | padding[i]
        )
        assert_close(output[i], expected)
        assert_close(
            weights[i] if need_weights else weights, expected_weights if need_weights else None
        )


@settings(max_examples=40)
@given(st.tuples(*[FLAG] * 8), st.sampled_from([None, 2, 3]))
def test_attention_takes_torchs_options_and_masks(flags, mask_rank):
    bias, add_bias_kv, add_zero_attn, batch_first, batched, need_weights, average, additive = flags
    arguments = 6, 2, 0.0, bias, add_bias_kv, add_zero_attn, None, None, batch_first
    real, ours = (
        randomised(torch.nn.MultiheadAttention(*arguments)),
        nn.MultiheadAttention(*arguments),
    )
    ours.load_state_dict(real.state_dict())

    def sequence(length):
        return torch.randn(
            (length, 6) if not batched else (3, length, 6) if batch_first else (length, 3, 6)
        )

    def mask(*shape):
        return torch.randn(shape) if additive else (torch.rand(shape) < 0.4) & (torch.arange(5) > 0)

    pairs = mask_rank and mask(*[6 if batched else 2] * (mask_rank - 2), 4, 5)
    inputs = (
        sequence(4),
        sequence(5),
        sequence(5),
        mask(*[3] * batched, 5),
        need_weights,
        pairs,
        average,
    )
    (output, weights), (expected, expected_weights) = ours(*inputs), real(*inputs)
    assert_close(output, expected + 0j)
    assert_close(weights, expected_weights)


@pytest.mark.parametrize("need_weights", [True, False])
def test_a_query_with_no_keys_gives_no_nan(need_weights):
    z, padding = random(3, 2, 4).requires_grad_(), torch.tensor([[True] * 3, [False] * 3])
    output, _ = nn.MultiheadAttention(4, 2, **DOUBLE)(z, z, z, padding, need_weights)
    output.real.sum().backward()
    assert (output[:, 0] == 0).all() and z.grad.isfinite().all()


def test_attention_refuses_wrong_shapes_and_masks():
    layer, z = nn.MultiheadAttention(4, 2, **DOUBLE), random(3, 2, 4)
    with pytest.raises(InputError, match="Expected query"):
        layer(z, z[:, :1], z[:, :1])
    with pytest.raises(InputError, match="key_padding_mask"):
        layer(z, z, z, torch.zeros(3, 2, dtype=torch.bool))
    with pytest.raises(InputError, match="bool or float"):
        layer(z, z, z, attn_mask=torch.zeros(3, 3, dtype=torch.int64))
