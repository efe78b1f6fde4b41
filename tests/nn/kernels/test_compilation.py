import os
import subprocess
import sys

STEP = """
import torch
from argand import nn

torch.manual_seed(0)
x = torch.randn(4, 4, 1500, dtype=torch.complex64, requires_grad=True)
y = nn.Conv1d(4, 4, 5, groups=4)(x)
y.backward(torch.randn_like(y))
print(y.detach().numpy().tobytes().hex(), x.grad.numpy().tobytes().hex())
"""


def test_the_process_that_compiles_a_kernel_rounds_as_later_ones_do(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = {
        subprocess.check_output([sys.executable, "-c", STEP], env=environment) for _ in range(2)
    }
    assert any(tmp_path.rglob("*.nbc"))
    assert len(outputs) == 1
