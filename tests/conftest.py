import os

import pytest
from hypothesis import HealthCheck, settings

# The suite runs one process on each core, so further threads would only fight.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded_torch():
    import torch

    torch.manual_seed(0)
