"""Delimited text: CSV tables, and the UCR archive's formats."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from argand.data.cells import shown
from argand.data.head import Head, find_head
from argand.data.lines import Block, line_blocks, record_blocks
from argand.data.matching import match_roles
from argand.data.parsing import RowParser
from argand.data.roles import choose_roles
from argand.data.source import Request, Source
from argand.errors import InputError

_UCR_NAME = re.compile(r"_(TRAIN|TEST)(\.|$)")
_TOTAL = re.compile(r'"?(grand )?(total|totals|sum)\b', re.IGNORECASE)


def read_delimited(request: Request) -> Source:
    blocks = record_blocks(line_blocks(request.path, request.options.encoding))
    first = next(blocks, None)
    if first is None:
        raise InputError("the file is empty.")
    head = find_head(first, request.options, request.notes)
    ucr = bool(_UCR_NAME.search(request.path.name)) and head.header is None
    rows = _without_totals(itertools.chain([first.after(head.start)], blocks), request.notes)
    return read_table(rows, head, request, ucr=ucr)


def read_table(blocks: Iterator[Block], head: Head, request: Request, *, ucr: bool) -> Source:
    """The rows of a table whose head is known."""
    options, sample = request.options, head.sample
    if request.trained:
        roles = match_roles(sample, request.trained, options, request.notes, ucr=ucr)
    else:
        roles = choose_roles(sample, options, request.notes, ucr=ucr)
    uses = Counter([*roles.with_parts(roles.features + roles.target), roles.group])
    [(busiest, count)] = uses.most_common(1)
    if count > 1 and busiest is not None:
        raise InputError(f"{sample.title(busiest)} may serve once: as feature, target or group.")
    # A plain quantity is parsed with the features. Labels stay text until all are seen.
    quantity = request.wants_target and options.task != "classification" and not options.ragged
    quantity = quantity and all(map(sample.has_fractions, roles.target))
    parser = RowParser(head, roles, ragged=bool(options.ragged), quantity=quantity)
    return Source(
        filter(None, map(parser.rows, blocks)),
        "series" if options.ragged else roles.layout(ucr=ucr),
        target_names=roles.names_of(roles.target),
        decimal=head.dialect.decimal,
        roles=roles,
    )


def _without_totals(blocks: Iterator[Block], notes: list[str]) -> Iterator[Block]:
    """Leave out a last row that begins with "Total", unless that is a label of other rows too."""
    last = next(blocks)
    for block in blocks:
        yield last
        last = block
    *others, (place, text) = last if _TOTAL.match(last.texts[-1]) else [last[-1]]
    if len(others) > 1 and not any(_TOTAL.match(other) for _, other in others):
        notes.append(f"Left out line {place}, {shown(text)}, as a row of totals.")
        last = Block.of(others)
    yield last
