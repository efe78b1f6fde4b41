"""Rich renderables in which users' text is neither markup nor a terminal code."""

from collections.abc import Iterable, Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from argand.bounds import Bound
from argand.report import wording
from argand.report.escapes import printable


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def labelled(rows: Iterable[tuple[str, str]]) -> Table:
    """Lines under labels. A label that repeats is written once."""
    table, previous = Table.grid(padding=(0, 2)), None
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for label, words in rows:
        table.add_row(text("" if label == previous else label, "cyan"), text(words))
        previous = label
    return table


def side_by_side(bounds: Sequence[Bound], *, rate: bool) -> Group:
    """One line for each bound, with its kind and its own δ; then the remarks on them."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in ("bound", "kind", "value", "δ", ""):
        table.add_column(title, justify="right" if title == "value" else "left")
    for bound in bounds:
        remark = "does not apply" if bound.value is None else "vacuous" if bound.vacuous else None
        value = wording.risk(bound.value, rate=rate and bound.kind == "certified")
        cells = (bound.name, bound.kind, value, wording.number(bound.delta), remark or "")
        table.add_row(*map(text, cells))
    return Group(table, *(text(f"{b.name}: {b.reason}") for b in bounds if b.reason))
