"""Progress bars on standard error: silent in the library until `show_progress` is entered."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")

_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a bar for each long loop that runs inside this block."""
    console = Console(stderr=True)
    quiet = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=quiet) as bars:
        token = _bars.set(bars)
        try:
            yield
        finally:
            _bars.reset(token)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate over `steps`, with a bar if progress is being shown."""
    bars = _bars.get()
    if bars is None:
        yield from steps
        return
    task = bars.add_task(description, total=total)
    try:
        yield from bars.track(steps, total=total, task_id=task)
    finally:
        bars.remove_task(task)
