"""Interleaved timing, so that noise on the machine falls on every contender alike."""

import argparse
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

HEADER = "| Work | argand | Peer | Its time | Ratio | Peak memory | Note |\n" + "|---" * 7 + "|"


@dataclass(frozen=True)
class Timing:
    seconds: float  # the median over rounds
    megabytes: float  # how far resident memory rose during one call


@dataclass(frozen=True)
class Row:
    work: str
    timings: dict[str, Timing]  # "argand" and its peers
    note: str = ""

    def __str__(self):
        peers = dict(self.timings)
        ours = peers.pop("argand")
        cells = ["", "", "", f"{ours.megabytes:.0f} MB"]
        if peers:
            name, best = min(peers.items(), key=lambda peer: peer[1].seconds)
            memory = f"{ours.megabytes:.0f} / {best.megabytes:.0f} MB"
            cells = [name, _duration(best), f"{best.seconds / ours.seconds:.2f}x", memory]
        return f"| {' | '.join([self.work, _duration(ours), *cells, self.note])} |"


def _duration(timing):
    return f"{timing.seconds:.3g} s" if timing.seconds >= 1 else f"{timing.seconds * 1e3:.3g} ms"


def peak_megabytes(run):
    """Call `run`, and give the rise in resident memory. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = psutil.Process().memory_info().rss
    run()
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return max(peak - before, 0) / 1e6


def settle():
    """Wait for idle threads to sleep. OpenBLAS's spin for 0.1 s, on the next contender's time."""
    time.sleep(0.15)


def interleaved(contenders, rounds=7, apart=False):
    """Time each named callable in turn, after one call that warms it up and gives its memory.

    `apart` is for contenders with different thread pools. Each waits for the last one's threads,
    and if its call is short, wakes its own with a call that is not timed.
    """
    megabytes = {name: peak_megabytes(run) for name, run in contenders.items()}
    seconds = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            if apart:
                settle()
                if min(seconds[name], default=1) < 0.1:
                    run()
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: Timing(statistics.median(seconds[name]), megabytes[name]) for name in contenders}


def main(measure):
    """Print the rows of `measure(data)` as a Markdown table."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, help="a folder with ucr/, uci/ and the other sets")
    data = parser.parse_args().data
    print(HEADER)
    for row in measure(data):
        print(row, flush=True)
