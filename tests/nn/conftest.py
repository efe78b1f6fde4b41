import pytest
import torch


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def three_threads(monkeypatch):
    """Share out work of any size, unevenly."""
    monkeypatch.setattr("argand.nn.conv.fourier._NANOSECONDS_FOR_A_THREAD", 1e-3)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)
