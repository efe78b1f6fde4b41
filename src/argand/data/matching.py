"""Finds, in a new table, the columns that a model was trained on."""

import math
from dataclasses import replace

from argand.data.cells import counted, listing, number, shown
from argand.data.options import ReadOptions
from argand.data.roles import Roles, choose_roles, find_target
from argand.data.sample import Sample
from argand.data.schema import Schema
from argand.errors import InputError


def match_roles(
    sample: Sample, trained: Schema, options: ReadOptions, notes: list[str], *, ucr: bool
) -> Roles:
    """Match by name where both tables have names, and otherwise by width."""
    before = trained.roles
    if before and before.names and sample.has_names and not options.ragged and not options.features:
        return _carry(before, _by_name(sample, before, options), sample, options)
    anew = options.drop or options.features or options.target not in (None, ["none"])
    if before and not trained.unequal and not anew:
        places = _by_width(sample, before, trained, options)
        if places is not None:
            if before.names:
                notes.append(
                    "With no names to go by, columns are taken in the training file's order."
                )
            return _carry(before, places, sample, options)
    if not before and sample.has_names:
        options = replace(options, features=options.features or trained.options.get("features"))
    if options.target is None:
        if trained.unequal and before and before.target and not sample.has_names:
            column = 0 if before.target[0] < before.features[0] else -1
            labelled = _holds_labels(sample, column, trained)
            if labelled is None:
                labelled = bool(options.ragged) or sample.width != len(before.features)
            options = replace(options, target=[f"#{column}" if labelled else "none"])
        elif sample.width == math.prod(trained.shape) and not _holds_labels(sample, 0, trained):
            options = replace(options, target=["none"])
    return choose_roles(sample, options, notes, ucr=ucr)


def _by_name(sample: Sample, before: Roles, options: ReadOptions) -> dict[int, int]:
    """For each column of the training table that is here too, its position here."""
    assert before.names is not None
    if before.names == sample.names:
        return {i: i for i in range(before.width)}
    found = {i: sample.named(name) for i, name in enumerate(before.names)}
    features = before.with_parts(before.features)
    if absent := [shown(before.names[i]) for i in features if not found[i]]:
        raise InputError(
            f"the model needs {listing(absent)}, but the file has "
            f"{listing([shown(name) for name in sample.names or []])}. If they were renamed, "
            f"list them in the training file's order with --features."
        )
    kept = sorted(features)
    if sample.names == [before.names[i] for i in kept]:
        return {i: k for k, i in enumerate(kept)}  # holds for names that repeat too, as I,Q,I,Q
    for i in features + before.with_parts(before.target):
        if len(found[i]) > 1:
            raise InputError(f"several columns are named {shown(before.names[i])}.")
    places = {i: matches[0] for i, matches in found.items() if matches}
    if len({places[i] for i in features}) < len(features):
        raise InputError(
            "the model needs columns whose names differ only in case, and one is absent."
        )
    return places


def _by_width(
    sample: Sample, before: Roles, trained: Schema, options: ReadOptions
) -> dict[int, int] | None:
    """The same, for a table with all of the columns, or the features with or without a target."""
    here = [i for i in range(sample.width) if not sample.is_blank(i)]
    if sample.names and not sample.names[0] and here[0] == 0:
        here = here[1:]  # pandas' index
    features, target = before.with_parts(before.features), before.with_parts(before.target)
    everything = list(range(before.width))
    shapes = [
        sorted(features + target),
        sorted(features),
        everything,
        [i for i in everything if i not in target],
    ]
    for columns in shapes:
        if len(columns) != len(here):
            continue
        places = dict(zip(columns, here, strict=True))
        if len(target) == 1 and columns == shapes[0] and target[0] in (columns[0], columns[-1]):
            # ARFF keeps its labels last, and the same set as UCR text keeps them first.
            turned = here[1:] + here[:1] if target[0] == columns[-1] else here[-1:] + here[:-1]
            other = dict(zip(columns, turned, strict=True))
            holds = [_holds_labels(sample, p[target[0]], trained) for p in (places, other)]
            places = other if holds == [False, True] and sample.cells(places[target[0]]) else places
        if target and options.target is None:
            _check_width(sample, places, before, trained)
        return places
    if sample.has_names:
        return None
    raise InputError(
        f"the rows have {counted(len(here), 'value')}, but the model takes {len(features)}"
        + (f", or {len(features + target)} with the target." if target else ".")
    )


def _check_width(sample: Sample, places: dict[int, int], before: Roles, trained: Schema) -> None:
    """One value too many or too few must not pass for a target that is there or is not."""
    label, count = before.target[0], len(before.with_parts(before.features))
    if label in places:
        column = places[label]
        numbers = sample.cells(column) and column not in sample.text_columns
        if trained.labels == "whole" and numbers and not sample.is_whole(column):
            raise InputError(
                f"{sample.title(column)} should hold labels, but has "
                f"{shown(sample.cells(column)[0])}. With no labels, a row needs {count} values."
            )
        return
    ends = sorted(places.values())[:: 1 if label < before.features[0] else -1]
    neighbours = [_holds_labels(sample, i, trained) for i in ends[:3]]
    if neighbours[0] and not any(neighbours[1:]) and len(ends) > 1 and trained.layout != "table":
        raise InputError(
            f"{sample.title(ends[0])} looks like labels, which leaves {count - 1} values in a row, "
            f"but the model takes {count}. If it is a feature, give --target none."
        )


def _holds_labels(sample: Sample, column: int, trained: Schema) -> bool | None:
    """Whether most of a column is of the model's classes; None if it has no classes."""
    if not trained.classes:
        return None
    classes = {c.casefold() if isinstance(c, str) else c for c in trained.classes}
    cells = sample.cells(column)
    known = sum(c.casefold() in classes or number(c, sample.decimal) in classes for c in cells)
    return known > 0.75 * len(cells)


def _carry(before: Roles, places: dict[int, int], sample: Sample, options: ReadOptions) -> Roles:
    """The roles of the training table, at their places in this one."""
    target = [places[i] for i in before.target if i in places]
    if not places.keys() >= set(before.with_parts(before.target)) or options.target == ["none"]:
        target = []
    if options.target not in (None, ["none"]):
        target = find_target(sample, options, {})
    group = None if before.group is None else places.get(before.group)
    if options.group is not None:
        group = None if options.group == "none" else sample.find(options.group, "group")
    return Roles(
        sample.width,
        [places[i] for i in before.features],
        target,
        [[places[i], places[q]] for i, q in before.imaginary if i in places and q in places],
        group,
        [places[i] for i in before.ids if i in places],
        sample.names if sample.has_names else None,
    )
