"""What a model remembers of its training file, so that later files are read to match."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from argand.data.dataset import Array, Layout
from argand.data.options import Task
from argand.data.roles import Roles
from argand.errors import InputError

VERSION = 1

# Classes such as 0.5 and 1.5 are held as text, since scikit-learn takes fractions for a quantity.
LabelKind = Literal["text", "whole", "fraction"]


@dataclass(frozen=True)
class Schema:
    format: str
    options: dict[str, Any]
    layout: Layout
    shape: list[int]  # of one row
    complex: bool
    unequal: bool  # the series differ in length
    grouped: bool
    task: Task | None
    labels: LabelKind | None
    classes: list[str | float]
    target_names: list[str]
    roles: Roles | None

    def to_dict(self) -> dict[str, Any]:
        roles = self.roles and vars(self.roles).copy()  # asdict is slow on long lists
        return {"version": VERSION, **asdict(replace(self, roles=None)), "roles": roles}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        fields = dict(saved)
        if (version := fields.pop("version", None)) != VERSION:
            raise InputError(f"The schema has version {version}, and this argand reads {VERSION}.")
        try:
            fields["roles"] = fields["roles"] and Roles(**fields["roles"])
            return cls(**fields)
        except (KeyError, TypeError) as error:
            raise InputError(f"The schema is damaged: {error}.") from error


def schema_for(
    shape: Sequence[int],
    *,
    complex: bool,
    task: Task,
    classes: Array | None = None,
    feature_names: Sequence[str] | None = None,
) -> dict[str, Any]:
    """A schema for a model that was fitted on arrays, from the shape of one of its rows."""
    labels: LabelKind | None = None
    if classes is not None:
        labels = "whole" if classes.dtype.kind in "biuf" else "text"
    return Schema(
        format="",
        options={} if feature_names is None else {"features": [str(n) for n in feature_names]},
        layout="images" if len(shape) == 3 else "series" if len(shape) == 2 else "vectors",
        shape=[int(size) for size in shape],
        complex=complex,
        unequal=False,
        grouped=False,
        task=task,
        labels=labels,
        classes=[] if classes is None else classes.tolist(),
        target_names=[],
        roles=None,
    ).to_dict()
