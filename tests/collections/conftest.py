import pytest

from argand.data.collections import catalog


@pytest.fixture(autouse=True)
def no_system_data(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "SYSTEM_FOLDER", tmp_path / "absent")
