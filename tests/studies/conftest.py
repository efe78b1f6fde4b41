import numpy as np
import pytest
from PIL import Image

from argand.data.collections import catalog


@pytest.fixture(autouse=True)
def no_system_data(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "SYSTEM_FOLDER", tmp_path / "absent")


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Small, learnable stand-ins for four of the sets."""
    root, random = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for folder in ("ucr/ECG200", "uci", "imdb"):
        (root / folder).mkdir(parents=True)
    labels = np.arange(24) % 2
    for side in ("train", "test"):
        series = np.sin(np.outer(1 + labels, np.linspace(0, 9, 96))) + random.normal(
            0, 0.5, (24, 96)
        )
        path = root / f"ucr/ECG200/ECG200_{side.upper()}.tsv"
        np.savetxt(path, np.column_stack([labels, series]), "%g", "\t")
        reviews = [f"{('dull', 'great')[y]} film w{random.integers(9)},{y}" for y in labels]
        (root / f"imdb/{side}.csv").write_text("\n".join(["text,label", *reviews]))
        for row, y in enumerate(labels):
            path = root / f"mnist/{side}/{y}/{row}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(random.integers(100 + 150 * y, size=(16, 16), dtype=np.uint8)).save(
                path
            )
    x = random.normal(50, 10, (80, 6))
    table = np.column_stack([x, 1000 + 10 * x[:, 0]])
    np.savetxt(root / "uci/yacht.csv", table, "%g", ",", header="a,b,c,d,e,f,y", comments="")
    return root
