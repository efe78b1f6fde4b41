"""Decides what each column of a table is for."""

import re
from collections import Counter
from dataclasses import dataclass, field

from argand.data.cells import listing, name_key, shown
from argand.data.dataset import Layout
from argand.data.options import ReadOptions, option
from argand.data.sample import Sample
from argand.errors import InputError

CLASS_NAMES = frozenset({"label", "labels", "class", "classes", "class_label", "classlabel"})
TARGET_NAMES = CLASS_NAMES | {"target", "y"}
GROUP_NAME = re.compile(r"(group|subject|patient|participant|recording|session)s?(_?id)?")
_ID_NAME = re.compile(
    r"(.*_)?(id|uuid)|((row|sample)_?)?(index|idx|no\.?|nr\.?|number)|row|#|level_0|unnamed:.*"
    r"|name|file(_?name)?|path"
)
_DATE = re.compile(r"\d{1,4}[-/.:]\d{1,2}[-/.:]\d{1,4}.*")
_PARTNERS = {"i": "q", "re": "im", "real": "imag"}
_REAL_PART = re.compile(r"(?<![^\W\d_])(i|re|real)(?![^\W\d_])")


@dataclass(frozen=True)
class Roles:
    """Positions of columns. The others are left out."""

    width: int
    features: list[int]
    target: list[int] = field(default_factory=list)
    imaginary: list[list[int]] = field(default_factory=list)  # [real part, its imaginary part]
    group: int | None = None
    ids: list[int] = field(default_factory=list)
    names: list[str] | None = None

    def with_parts(self, columns: list[int]) -> list[int]:
        """These columns, and then the imaginary parts of those that have one."""
        partners = dict(map(tuple, self.imaginary))
        return columns + [partners[column] for column in columns if column in partners]


def choose_roles(sample: Sample, options: ReadOptions, notes: list[str], *, ucr: bool) -> Roles:
    """Follow the options, and the customs of the field where they are silent."""
    pairs = _named_pairs(sample) if options.iq is not False else {}
    dropped = {sample.find(name, "drop") for name in options.drop or []}
    chosen = [sample.find(name, "features") for name in options.features or []]
    group = None if options.group in (None, "none") else sample.find(str(options.group), "group")
    target = [
        column
        for name in (options.target if options.target not in (None, ["none"]) else None) or []
        for column in _find_target(sample, name, pairs)
    ]
    taken = {*dropped, *chosen, *target, group}
    free = [i for i in range(sample.width) if i not in taken and not is_blank(sample, i)]
    ids = [i for i in free if _is_id(sample, i, ucr=ucr or len(free) + len(taken) <= 3)]
    if options.target is None:
        target = _default_target(sample, _without(free, ids), pairs, ucr=ucr or bool(chosen))
        if target:
            notes.append(
                f"The target is {sample.title(target[0])}; {option('target')} names another."
            )
        else:
            notes.append(f"No column looks like a target; {option('target')} names one.")
    free = _without(free, target)
    if options.group is None and (group := _default_group(sample, free)) is not None:
        notes.append(
            f"Rows that share a value in {sample.title(group)} are taken to depend on each other; "
            f"{option('group', 'none')} says that they do not."
        )
        free.remove(group)
    ids = [i for i in free if i in ids or _is_text_id(sample, i)]
    labels = [i for i in free if sample.names and sample.keys[i] in TARGET_NAMES - {"y"}]
    if left_out := [] if chosen else sorted(ids + labels):
        notes.append(
            f"Left out {listing([sample.title(i) for i in left_out])} as an index, name or label; "
            f"{option('features')} lists the columns to use."
        )
    features = chosen or _without(free, left_out)
    _check_features(sample, features, target)
    imaginary = _feature_pairs(features, pairs, options.iq)
    if imaginary:
        notes.append(f"Joined {len(imaginary):,} pair(s) of I and Q columns into complex values.")
    if target and _all_paired(target, pairs):
        imaginary |= {i: pairs[i] for i in target if i in pairs}
    return Roles(
        sample.width,
        _without(features, list(imaginary.values())),
        _without(target, list(imaginary.values())),
        [list(pair) for pair in imaginary.items()],
        group,
        ids,
        sample.names if has_names(sample) else None,
    )


def layout_of(roles: Roles, *, ucr: bool) -> Layout:
    """Columns with names of their own make a table; x0, x1, ... may or may not be a series."""
    if roles.names and len({_stem(roles.names[i]) for i in roles.features}) > 1:
        return "table"
    return "series" if ucr else "vectors"


def has_names(sample: Sample) -> bool:
    """Whether the header says more than pandas' default, 0, 1, 2, ..., does."""
    names = [name for name in sample.names or [] if name]
    return names != [str(i) for i in range(len(names))]


def is_blank(sample: Sample, column: int) -> bool:
    """Whether a column has neither a name nor values, as after a trailing separator."""
    unnamed = not sample.names[column] if sample.names else column in (0, sample.width - 1)
    return unnamed and sample.is_empty(column)


def _without(columns: list[int], others: list[int]) -> list[int]:
    gone = set(others)
    return [column for column in columns if column not in gone]


def _stem(name: str) -> str:
    return re.sub(r"[\d.+_-]+", "", name_key(name))


def _is_id(sample: Sample, column: int, *, ucr: bool) -> bool:
    if sample.names:
        name = sample.names[column]
        if _ID_NAME.fullmatch(sample.keys[column]) or re.search("[a-z]I[Dd]$", name):
            return True
        if column == 0 and not name:
            return True
        if sample.keys[column] in TARGET_NAMES:
            return False
    return column == 0 and not ucr and sample.counts_rows(column)


def _is_text_id(sample: Sample, column: int) -> bool:
    """Whether a column of text holds dates, or differs in every row."""
    if column not in sample.text_columns:
        return False
    return not sample.repeats(column) or all(map(_DATE.fullmatch, sample.cells(column)))


def _find_target(sample: Sample, name: str, pairs: dict[int, int]) -> list[int]:
    """The column of this name, or else a pair: "out" stands for out_re and out_im."""
    if not sample.named(name):
        for real, imaginary in pairs.items():
            if _pair_name(sample, real) == name_key(name):
                return [real, imaginary]
    return [sample.find(name, "target")]


def _default_target(
    sample: Sample, free: list[int], pairs: dict[int, int], *, ucr: bool
) -> list[int]:
    if not free:
        return []
    if not has_names(sample):
        return _target_by_place(sample, free, ucr=ucr)
    named = [i for i in free if sample.keys[i] in TARGET_NAMES - {"y"}]
    if (
        not named
        and "z" not in sample.keys
        and ("x" not in sample.keys or sample.keys[free[-1]] == "y")
    ):
        named = [i for i in free if sample.keys[i] == "y"]
    if named:
        return _only(sample, named)
    paired = {*pairs, *pairs.values()}
    for real, imaginary in pairs.items():
        if real in free and _pair_name(sample, real) in ("y", "target", "out", "output"):
            return [real, imaginary]
    # Beside t0, t1, t2, ..., the target is the column that is not of the run.
    stems = Counter(_stem(key) for key in sample.keys)
    odd = [i for i in free if stems[_stem(sample.keys[i])] < 3 and i not in paired]
    if len(odd) > 1:
        odd = [i for i in odd if not _is_text_id(sample, i)] or odd
        odd = [i for i in odd if not GROUP_NAME.fullmatch(sample.keys[i]) or i == free[-1]] or odd
    if not odd:
        return [] if paired else _target_by_place(sample, free, ucr=ucr)
    text = [i for i in odd if i in sample.text_columns]
    if len(free) == 1 and not ucr:
        return []
    if text and odd[-1] not in text:
        return _only(sample, [text[0], odd[-1]])
    if (
        len(odd) > 1
        and odd[-1] != free[-1]
        and not _is_text_id(sample, free[-1])
        and len(free) > 2 * len(odd)
    ):
        return _only(sample, odd)
    return [odd[-1]]


def _target_by_place(sample: Sample, free: list[int], *, ucr: bool) -> list[int]:
    """With no names to go by, labels stand first, as in the UCR archive, or else last."""
    if len(free) == 1:
        return []
    first, last = free[0], free[-1]
    text = [i for i in free if i in sample.text_columns]
    if repeating := [i for i in text if not _is_text_id(sample, i)]:
        return _only(sample, repeating)
    numeric = _without(free, text)
    ends = [i for i in dict.fromkeys(numeric[:1] + numeric[-1:]) if sample.is_whole(i)]
    if text and (not ends or all(map(sample.is_whole, numeric[:4]))):
        return [i for i in text if i in (first, last) and not _DATE.match(sample.cells(i)[0])][:1]
    if len(ends) == 2 and not ucr:
        # Whole numbers throughout: the last column is a rival only if it stands out as labels do.
        kinds = [
            len(set(sample.cells(i))) for i in (numeric[0], numeric[len(numeric) // 2], ends[1])
        ]
        if 1 < kinds[2] < kinds[0] or (
            kinds[2] > 1 and not all(map(sample.is_whole, numeric[-3:]))
        ):
            return _only(sample, ends)
    return ends[:1]


def _only(sample: Sample, candidates: list[int]) -> list[int]:
    if len(candidates) > 1:
        titles = " or ".join(sample.title(i) for i in candidates[:4])
        raise InputError(f"the target may be {titles}. Name it with {option('target')}.")
    return candidates


def _default_group(sample: Sample, free: list[int]) -> int | None:
    named = [i for i in free if sample.names and GROUP_NAME.fullmatch(sample.keys[i])]
    if len(named) > 1:
        titles = " or ".join(sample.title(i) for i in named)
        raise InputError(
            f"rows may depend on each other through {titles}. "
            f"Name one with {option('group')}, or give {option('group', 'none')}."
        )
    return named[0] if named else None


def _check_features(sample: Sample, features: list[int], target: list[int]) -> None:
    if not features:
        raise InputError(
            f"no column is left as a feature. Check {option('target')} and {option('separator')}."
        )
    if both := set(features) & set(target):
        raise InputError(f"{sample.title(min(both))} cannot be both a feature and the target.")
    if text := sample.text_columns & set(features):
        raise InputError(
            f"{sample.title(min(text))} holds text, such as {shown(sample.cells(min(text))[0])}, "
            f"and features are numbers. Name it in {option('target')}, {option('group')} or "
            f"{option('drop')}."
        )


def _named_pairs(sample: Sample) -> dict[int, int]:
    """For each column named as a real part (I3, x_re, real), that of its imaginary part."""
    places = {key: i for i, key in enumerate(sample.keys)}
    pairs = {}
    for i, key in enumerate(sample.keys):
        partner = _REAL_PART.sub(lambda part: _PARTNERS[part[1]], key, count=1)
        if partner != key and partner in places:
            beside = sample.keys[i + 1 : i + 2] == [partner]  # tells I,Q,I,Q apart
            pairs[i] = i + 1 if beside else places[partner]
    return pairs


def _pair_name(sample: Sample, real: int) -> str:
    return _REAL_PART.sub("", sample.keys[real], count=1).strip("_.()")


def _all_paired(columns: list[int], pairs: dict[int, int]) -> bool:
    reals = [i for i in columns if i in pairs]
    return sorted(reals + [pairs[i] for i in reals]) == sorted(columns)


def _feature_pairs(features: list[int], pairs: dict[int, int], iq: bool | None) -> dict[int, int]:
    """Named pairs if all features make them; if asked, any named pairs, or else neighbours."""
    present = set(features)
    named = {i: pairs[i] for i in features if pairs.get(i) in present}
    if not iq or named:
        return named if iq or _all_paired(features, pairs) else {}
    if len(features) % 2:
        raise InputError(
            f"{option('iq', True)} needs pairs, but there are {len(features)} features."
        )
    return dict(zip(features[::2], features[1::2], strict=True))
