import pytest

from argand.nn.kernels import threads


@pytest.fixture(params=["torch's threads", "Python's threads"])
def in_torch_threads(request, monkeypatch, three_threads):
    if request.param == "Python's threads":
        monkeypatch.setattr(threads, "_parallel", None)
    return threads.in_torch_threads


def test_parts_cover_the_range_once(in_torch_threads):
    parts = []
    in_torch_threads(lambda *part: parts.append(part), 10, 3)
    assert sorted(parts) == [(0, 3), (3, 6), (6, 10)]


def test_an_error_in_any_part_reaches_the_caller(in_torch_threads):
    with pytest.raises(ZeroDivisionError):
        in_torch_threads(lambda start, _: 1 / (start - 6), 10, 3)
