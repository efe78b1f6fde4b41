import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from argand.estimators.filters import draw_bank, draw_demodulator
from argand.nn.demodulator import Demodulator
from argand.nn.gaps import bridge_gaps
from argand.nn.harmonic_bank import HarmonicBank

shapes = st.one_of(
    st.tuples(st.integers(1, 4), st.integers(1, 150)),
    st.tuples(st.integers(1, 3), st.integers(1, 20), st.integers(1, 20)),
)


def drawn(x, groups=5, any_length=False):
    bank = HarmonicBank(x.shape[1], groups, x.dim() - 2)
    draw_bank(bank, x, any_length)
    return bank


def by_hand(bank, row, group):
    """One group's statistics, with a loop for every box."""
    dims, view, d = bank.dims, int(bank.views[group]), int(bank.dilations[group])
    if view:
        axis = 1 + (view - 1) % dims
        row = np.diff(row, axis=axis, append=row.take([-1], axis))
    if view > dims:
        knees = bank.knees.numpy().reshape(-1, *[1] * dims)
        row = np.sqrt(abs(row) + knees) - np.sqrt(knees)
    signal = np.tensordot(bank.mixing[group].numpy(), row[bank.channels[group].numpy()], 1)

    def box(center):
        edges = [slice(max(c - d // 2, 0), max(c - d // 2 + d, 0)) for c in center]
        return signal[tuple(edges)].sum() / d**dims

    windows = zip(bank.windows[group].tolist(), signal.shape, strict=True)
    places = itertools.product(*(range(a, size - b, step) for (a, b, step), size in windows))
    taps = list(itertools.product(range(-bank.reach, bank.reach + 1), repeat=dims))
    patches = np.array([[box(np.add(p, np.multiply(d, t))) for t in taps] for p in places])
    if floor := float(bank.floors[group]):
        patches -= patches.mean(1, keepdims=True)
        patches /= np.sqrt(patches.var(1, keepdims=True) + floor)
    u = patches @ bank.frequencies[group].numpy(force=True)
    means = [np.exp(1j * power * u).mean(0) for power in (1, 2, 4)]
    return np.array([*(part for z in means for part in (z.real, z.imag)), u.max(0), u.min(0)])


@pytest.mark.parametrize("shape", [(1, 60), (4, 33), (1, 3), (2, 18, 21)])
def test_statistics_match_a_plain_loop(shape):
    x = torch.randn(6, *shape)
    bank = drawn(x)
    statistics = bank(x).view(6, 5, 8, 32).numpy(force=True)
    for group in range(5):
        expected = by_hand(bank, x[4].double().numpy(), group)
        np.testing.assert_allclose(statistics[4, group], expected, atol=5e-4)


@given(shapes, st.sampled_from([0, 0.3]))
def test_the_kernel_equals_its_torch_definition(shape, missing):
    x = torch.randn(5, *shape)
    x[torch.rand(x.shape) < missing] = torch.nan
    bank = drawn(x)
    # Only the definition can give the input a gradient, so asking for one selects it.
    fast, defined = bank(x), bank(x.clone().requires_grad_())
    torch.testing.assert_close(fast, defined, atol=1e-3, rtol=1e-4)
    direction = torch.randn(5, 5, 8, 32)
    direction[:, :, 6:] *= min(shape[1:]) > 9 and not missing  # tied extremes have no one gradient
    slopes = [
        torch.autograd.grad(y, bank.frequencies, direction.flatten(1)) for y in (fast, defined)
    ]
    torch.testing.assert_close(*slopes, atol=1e-2, rtol=1e-3)


def test_gradcheck_of_the_input():
    x = torch.randn(2, 2, 20)
    assert torch.autograd.gradcheck(drawn(x).double(), x.double().requires_grad_(), fast_mode=True)


@given(st.integers(1, 80))
def test_padding_with_nan_is_the_same_as_a_shorter_series(length):
    x = torch.randn(4, 2, 80)
    bank = drawn(x, any_length=True)
    x[..., length:] = torch.nan
    torch.testing.assert_close(bank(x), bank(x[..., :length]), atol=1e-4, rtol=1e-4)


@given(st.lists(st.booleans(), min_size=1, max_size=12).filter(any))
def test_gaps_are_bridged_as_numpy_interpolates(known):
    x, time = torch.randn(len(known)), np.arange(len(known))
    bridged = bridge_gaps(x.where(torch.tensor(known), torch.nan))
    np.testing.assert_allclose(bridged, np.interp(time, time[known], x.numpy()[known]), atol=1e-6)


def test_a_damaged_bank_is_refused():
    x = torch.randn(2, 1, 20)
    bank = drawn(x)
    bank.channels[0] = 7
    with pytest.raises(ValueError, match="damaged"):
        bank(x)


@given(shapes, st.floats(0, 7))
def test_demodulation_ignores_the_carrier_phase(shape, angle):
    z = torch.randn(3, *shape, dtype=torch.complex64)
    layer = Demodulator(shape[0], 6, len(shape) - 1)
    draw_demodulator(layer, z)
    assert layer(z).abs().max() > 0
    torch.testing.assert_close(layer(z * np.exp(1j * angle)), layer(z), atol=1e-4, rtol=1e-4)
