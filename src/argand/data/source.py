"""What the reader of each format takes, and what it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from argand.data.dataset import Array, Layout
from argand.data.options import ReadOptions, Task
from argand.data.roles import Roles
from argand.data.schema import Schema


@dataclass(frozen=True)
class Request:
    path: Path
    options: ReadOptions
    trained: Schema | None = None
    wants_target: bool = True
    spoken: dict[str, Any] = field(default_factory=dict)  # the options as the user gave them
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a file."""

    X: Array
    y: Array | None = None  # numbers, or cells of text as yet unread
    groups: Array | None = None
    ids: dict[str, Array] = field(default_factory=dict)
    lines: Array | None = None  # where each row stands in a text file


@dataclass(frozen=True)
class Source:
    pieces: Iterator[Rows]
    layout: Layout
    task: Task | None = None  # if the file states it
    target_names: tuple[str, ...] = ()
    decimal: str | None = "."
    roles: Roles | None = None
    window: int | None = None  # if the reader cut its rows from a long signal


def as_floats(values: Array) -> Array:
    """A copy in the smallest of NumPy's usual real or complex types that holds the values."""
    single, double = (
        (np.complex64, np.complex128) if values.dtype.kind == "c" else (np.float32, np.float64)
    )
    with np.errstate(over="ignore", invalid="ignore"):
        return np.array(values, single if np.can_cast(values.dtype, single) else double, order="C")
