import signal
import socket
import subprocess
import sys

import torch
from safetensors.torch import load_file

from argand.training import saved_history
from tests.training import worker


def test_a_run_killed_while_writing_resumes_to_the_same_bits(tmp_path):
    killed = subprocess.run([sys.executable, worker.__file__, tmp_path, "die"], check=False)
    assert killed.returncode == -signal.SIGKILL
    path = tmp_path / "checkpoint"
    assert len(saved_history(path)) == 3
    assert len(list(tmp_path.iterdir())) == 2  # the half-written file lies beside it

    weights, history = worker.fit(noisy=True, checkpoint=path, resume=True)
    unbroken_weights, unbroken_history = worker.fit(noisy=True)
    torch.testing.assert_close(weights, unbroken_weights, rtol=0, atol=0)
    assert history == unbroken_history
    assert list(tmp_path.iterdir()) == [path]


def test_two_ranks_match_one_process_on_the_same_batches(tmp_path, monkeypatch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])  # loopback
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run([*torchrun, *address, worker.__file__, tmp_path, "ranks"], check=True)

    # A thread of the group that is still there at exit can abort a finished run.
    assert not any("gloo" in (tmp_path / f"threads{rank}").read_text() for rank in (0, 1))

    # Batches of 13 give the ranks unequal parts.
    weights, history = worker.fit(noisy=False)
    weights["history"] = torch.tensor([list(record.values()) for record in history])
    torch.testing.assert_close(load_file(tmp_path / "rank0-False"), dict(weights))
    assert len(saved_history(tmp_path / "checkpoint-False")) == 8
    for noisy in (False, True):
        first, second = (load_file(tmp_path / f"rank{rank}-{noisy}") for rank in (0, 1))
        torch.testing.assert_close(first, second, rtol=0, atol=0)
