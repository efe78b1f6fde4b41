import pytest

from argand.nn.conv import choice
from argand.nn.conv.fourier import FourierConvolution


@pytest.fixture
def fourier_calls(monkeypatch):
    """A list that grows with each call of the Fourier kernels."""
    calls, forward = [], FourierConvolution.forward

    def counted(self, *inputs):
        calls.append(self.tiling)
        return forward(self, *inputs)

    monkeypatch.setattr(FourierConvolution, "forward", counted)
    return calls


@pytest.fixture
def always_fourier(monkeypatch, fourier_calls):
    """Send work of any size to the Fourier kernels."""
    monkeypatch.setattr(choice, "_SETUP_NANOSECONDS", -1e30)
    return fourier_calls
