"""SigMF recordings as windows, labelled by their annotations."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from argand.data.cells import counted, listing, shown
from argand.data.dataset import Array
from argand.data.limits import PIECE_VALUES, check_expansion
from argand.data.recordings import Annotation, Recording, open_recordings
from argand.data.source import Request, Rows, Source
from argand.data.windows import note_windows, window_for
from argand.errors import InputError

_LABEL_KEYS = ("core:label", "core:description", "core:comment")
_SHORTEST_WINDOW, _USUAL_WINDOW, _LONGEST_WINDOW = 64, 1024, 4096

Stretches = list[tuple[Recording, list[Annotation]]]


def read_sigmf(request: Request) -> Source:
    with ExitStack() as stack:
        recordings = stack.enter_context(open_recordings(request.path))
        if len({(r.capture.channels, r.capture.datatype[0]) for r in recordings}) > 1:
            raise InputError("the recordings differ in their channels, or in being complex.")
        key = _label_key(recordings, request) if request.wants_target else None
        stretches = _stretches(recordings, key, request.notes)
        counts = [one.count for _, chosen in stretches for one in chosen]
        window = window_for(request) or _default_window(counts, labelled=key is not None)
        _note(request, stretches, window, labelled=key is not None)
        for recording, chosen in stretches:
            size = sum(max(one.count, window) for one in chosen) * recording.capture.sample_bytes
            check_expansion(
                recording.capture.size, size, "use a shorter window or fewer annotations"
            )
        pieces = _pieces(
            stretches, window, key, request.options.group or "recording", stack.pop_all()
        )
    return Source(
        pieces,
        "series",
        "classification" if key in _LABEL_KEYS else None,
        (key,) if key else (),
        window=window,
    )


def _label_key(recordings: list[Recording], request: Request) -> str | None:
    present = {key for r in recordings for one in r.annotations for key in one.fields}
    trained = request.trained
    if request.options.target:
        [wanted, *more] = request.options.target
        keys = [key for key in (wanted, f"core:{wanted}") if key in present]
        if more or not keys:
            raise InputError(
                f"--target must name one key of the annotations. "
                f"They have {listing([shown(key) for key in sorted(present)]) or 'none'}."
            )
        return keys[0]
    wanted_keys = trained.target_names if trained and trained.format == "sigmf" else _LABEL_KEYS
    key = next((key for key in wanted_keys if key in present), None)
    if key:
        request.notes.append(f"The labels are the annotations' {key}; --target names another key.")
    else:
        request.notes.append("No annotation has a label.")
    return key


def _stretches(recordings: list[Recording], key: str | None, notes: list[str]) -> Stretches:
    """The labelled annotations; with no labels, all annotations, or else the capture segments."""
    stretches = []
    for recording in recordings:
        chosen = recording.annotations
        if key:
            chosen = [one for one in chosen if one.fields.get(key) not in (None, "")]
        elif not chosen:
            bounds = itertools.pairwise([*recording.segments, recording.capture.length])
            chosen = [
                Annotation(start, stop - start, k, {}) for k, (start, stop) in enumerate(bounds)
            ]
        if chosen:
            stretches.append((recording, chosen))
    if not stretches:
        raise InputError(f"no annotation has a value for {key}.")
    if key:
        annotations = sum(len(recording.annotations) for recording in recordings)
        unlabelled = {
            "annotation": annotations - sum(len(chosen) for _, chosen in stretches),
            "recording": len(recordings) - len(stretches),
        }
        notes += [
            f"Left out {counted(n, what)} with no label." for what, n in unlabelled.items() if n
        ]
    return stretches


def _default_window(counts: list[int], *, labelled: bool) -> int:
    """Bursts of one length stay whole if they are short; otherwise the shortest sets the window."""
    if not labelled or (min(counts) == max(counts) <= _LONGEST_WINDOW):
        return max(counts)
    return min(max(min(counts), _SHORTEST_WINDOW), _USUAL_WINDOW, max(counts))


def _note(request: Request, stretches: Stretches, window: int, *, labelled: bool) -> None:
    if not labelled:
        if len(stretches) == len(stretches[0][1]) == 1:
            note_windows(request, stretches[0][1][0].count, window)
        return
    request.notes.append(f"A row is a window of {window:,} samples; --window sets that.")
    if request.options.group in (None, "recording"):
        request.notes.append(
            "Windows of one recording share its radio and its channel, so each recording counts as "
            f"one independent draw, and here there {'is' if len(stretches) == 1 else 'are'} "
            f"{len(stretches):,}. If each burst is an independent draw of what the model will "
            "meet, say so with --group annotation."
        )


def _groups(recording: Recording, chosen: list[Annotation], unit: str) -> list[str]:
    """The group of each annotation. Those that share samples are never put apart."""
    name = recording.capture.fingerprint
    if unit == "recording":
        return [name] * len(chosen)
    if unit in ("annotation", "capture", "none"):
        groups, end = [], 0
        for one in chosen:
            if one.start >= end:
                group = f"{name}:{one.segment if unit == 'capture' else one.start}"
            groups.append(group)
            end = max(end, one.start + one.count)
        return groups
    if absent := [one.start for one in chosen if one.fields.get(unit) is None]:
        raise InputError(
            f"the annotation at sample {absent[0]:,} has no key {shown(unit)}. --group "
            'takes a key, "recording", "capture" or "annotation".'
        )
    return [str(one.fields[unit]) for one in chosen]


def _pieces(
    stretches: Stretches, window: int, key: str | None, unit: str, files: ExitStack
) -> Iterator[Rows]:
    """Gathers the windows of many short annotations into pieces of the usual size."""
    parts: list[tuple[Array, Array]] = []
    facts: list[tuple[str, str, str]] = []

    def piece() -> Rows:
        X, starts = (np.concatenate(column) for column in zip(*parts, strict=True))
        names, labels, groups = (
            np.array(facts, dtype=object).repeat([len(s) for _, s in parts], axis=0).T
        )
        parts.clear()
        facts.clear()
        ids = {"recording": names} if len(stretches) > 1 else {}
        return Rows(X, labels if key else None, groups, ids | {"sample_start": starts})

    with files:
        held = 0
        for recording, chosen in stretches:
            groups = _groups(recording, chosen, unit if key else "recording")
            for one, group in zip(chosen, groups, strict=True):
                for X, starts in recording.capture.windows(one.start, one.count, window):
                    parts.append((X, starts))
                    facts.append((recording.name, str(one.fields.get(key or "")), group))
                    if (held := held + X.size) >= PIECE_VALUES:
                        yield piece()
                        held = 0
        if parts:
            yield piece()
