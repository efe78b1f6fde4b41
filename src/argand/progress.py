"""Progress on standard error: silent in the library until `show_progress` is entered."""

import operator
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    Task,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

T = TypeVar("T")

_FIRST_LINE_SECONDS, _LONGEST_SILENCE_SECONDS = 4.0, 60.0

_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a bar for each long loop inside this block; into a file or a pipe, write plain lines."""
    console = Console(stderr=True)
    plain = not (console.is_terminal or console.is_jupyter)
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    token = _bars.set(bars)
    try:
        with _logging_to(console, bars) if plain else bars:
            yield
    finally:
        _bars.reset(token)


@contextmanager
def stage(description: str) -> Iterator[None]:
    """Say what the block is doing, if progress is being shown."""
    bars = _bars.get()
    with nullcontext() if bars is None else _task(bars, description, None):
        yield


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate over `steps`, with a bar if progress is being shown."""
    bars = _bars.get()
    if bars is None:
        yield from steps
        return
    with _task(bars, description, total or operator.length_hint(steps) or None) as task:
        for step in steps:
            yield step
            bars.advance(task)


@contextmanager
def _task(bars: Progress, description: str, total: int | None) -> Iterator[TaskID]:
    task = bars.add_task(description, total=total)
    try:
        yield task
    finally:
        bars.remove_task(task)


@contextmanager
def _logging_to(console: Console, bars: Progress) -> Iterator[None]:
    """Quick work stays silent, and the lines thin out as long work goes on."""
    done, start = threading.Event(), time.monotonic()

    def write_lines() -> None:
        pause = _FIRST_LINE_SECONDS
        while not done.wait(pause):
            pause = min(1.3 * pause, _LONGEST_SILENCE_SECONDS)
            if doing := "; ".join(map(_in_words, bars.tasks)):
                console.out(f"[{time.monotonic() - start:.0f} s] {doing}", highlight=False)

    writer = threading.Thread(target=write_lines, daemon=True)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


def _in_words(task: Task) -> str:
    if task.total is None:
        return task.description
    return f"{task.description}: {task.completed:,.0f} of {task.total:,.0f}"
