"""What reading a file gives."""

from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from argand.data.options import Task

Array = NDArray[Any]
# "vectors" are rows whose file does not say whether the order of their values matters.
Layout = Literal["table", "series", "images", "vectors"]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The rows of a file, and how they were understood."""

    X: Array  # NaN marks a gap, and pads a short series at its end
    y: Array | None = None
    groups: Array | None = None  # rows with one value depend on each other; None if none do
    ids: dict[str, Array] = field(default_factory=dict)  # what names each row, by column
    task: Task | None = None
    layout: Layout = "vectors"
    feature_names: tuple[str, ...] | None = None
    target_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # each choice that the reader made, as a sentence for the user
    schema: dict[str, Any] = field(default_factory=dict)  # for `read(other_file, schema=...)`

    def __repr__(self) -> str:
        target = "no target" if self.y is None else f"y {self.y.shape} for {self.task}"
        summary = f"Dataset: {self.layout}, X {self.X.shape} {self.X.dtype}, {target}"
        return "\n  ".join([summary, *self.notes])
