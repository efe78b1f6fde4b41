import json
import math
import subprocess
import sys

import numpy as np
import pytest

from argand.bounds import Bound, rounded_up


def test_strict_json_round_trip():
    bound = Bound(
        "b", "certified", np.float64(0.2), 0.5, 0.05, "risk", ("iid",), {"n": np.int64(3)}
    )
    assert Bound.from_dict(json.loads(json.dumps(bound.to_dict(), allow_nan=False))) == bound
    assert not bound.vacuous


def test_an_infinite_bound_is_null_with_its_reason():
    bound = Bound("b", "as published", math.inf, 1, terms={"t": math.inf}, reason="a jump")
    fields = json.loads(json.dumps(bound.to_dict(), allow_nan=False))
    assert (fields["value"], fields["vacuous"], fields["reason"]) == (None, True, "a jump")
    assert "a jump" in str(bound)
    with pytest.raises(ValueError, match="needs a reason"):
        Bound("b", "certified", None, 1)


def test_printing_rounds_up_and_keeps_text():
    text = str(Bound("[bold]b", "certified", 0.50001, 0.5, 0.05))
    assert all(part in text for part in ("[bold]b", "0.5001", "certified", "vacuous"))
    assert rounded_up(0.25) == 0.25


def test_import_is_light():
    check = "import sys, argand.bounds; sys.exit(bool({'torch', 'scipy.stats'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
