"""Decides what each column of a table is for."""

from collections import Counter
from dataclasses import dataclass, field

from argand.data import customs
from argand.data.cells import is_word, listing, name_key, shown
from argand.data.dataset import Layout
from argand.data.names import GROUP_NAME, LABEL_NAMES, named_pairs, pair_name, stem
from argand.data.options import ReadOptions
from argand.data.sample import Sample
from argand.errors import InputError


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
        partners = {pair[0]: pair[1] for pair in self.imaginary}
        return columns + [partners[column] for column in columns if column in partners]

    def names_of(self, columns: list[int]) -> tuple[str, ...]:
        return tuple(self.names[i] for i in columns) if self.names else ()

    def layout(self, *, ucr: bool) -> Layout:
        """Columns with names of their own make a table; x0, x1, ... may or may not be a series."""
        if len({stem(name_key(name)) for name in self.names_of(self.features)}) > 1:
            return "table"
        return "series" if ucr else "vectors"


def choose_roles(sample: Sample, options: ReadOptions, notes: list[str], *, ucr: bool) -> Roles:
    """Follow the options, and the customs of the field where they are silent."""
    pairs = named_pairs(sample.keys) if options.iq is not False else {}
    dropped = [sample.find(name, "drop") for name in options.drop or []]
    chosen = [sample.find(name, "features") for name in options.features or []]
    group = None if options.group in (None, "none") else sample.find(str(options.group), "group")
    target = find_target(sample, options, pairs)
    taken = {*dropped, *chosen, *target, group}
    free = [i for i in range(sample.width) if i not in taken and not sample.is_blank(i)]
    clocks = {i for i in free if customs.is_clock(sample, i, windowed=bool(options.window))}
    ids = [i for i in free if i in clocks or customs.is_index(sample, i, ucr=ucr)]

    if options.target is None:
        candidates = _without(free, ids)
        if len(candidates) + len(chosen) > 1 and candidates:
            named = customs.target_by_name(sample, candidates, pairs) if sample.has_names else None
            target = (
                customs.target_by_place(sample, candidates, ucr=ucr) if named is None else named
            )
        free = _without(free, target)
        notes.append(
            f"The target is {_titles(sample, target)}; --target names another."
            if target
            else "No column looks like a target."
        )
    if options.group is None and (group := customs.named_group(sample, free, notes)) is not None:
        free.remove(group)
    indices = {*ids, *(i for i, key in enumerate(sample.keys) if GROUP_NAME.fullmatch(key))}
    ids = [i for i in free if i in indices or customs.names_rows(sample, i)]
    labels = [i for i in free if sample.names and sample.keys[i] in LABEL_NAMES]
    left_out = sorted({*ids, *labels})
    if left_out and not chosen:
        notes.append(
            f"Left out {_titles(sample, left_out)} as an index, a name or a label; "
            f"--features lists the columns to use."
        )
    features = chosen or _without(free, left_out)
    # With nothing else left, text that seemed to be a name was meant as the input.
    _check_features(sample, features or [i for i in ids if i in sample.text_columns])

    imaginary = _feature_pairs(features, pairs, options.iq)
    if imaginary:
        notes.append("Each pair of I and Q columns is read as one complex value.")
    elif sample.has_names and not chosen:
        _note_features(sample, features, notes)
    if _all_paired(target, pairs):
        imaginary |= {i: pairs[i] for i in target if i in pairs}
    return Roles(
        sample.width,
        _without(features, list(imaginary.values())),
        _without(target, list(imaginary.values())),
        [list(pair) for pair in imaginary.items()],
        group,
        ids,
        sample.names if sample.has_names else None,
    )


def find_target(sample: Sample, options: ReadOptions, pairs: dict[int, int]) -> list[int]:
    """The columns that the user names. "out" also stands for the pair out_re and out_im."""
    by_name = {pair_name(sample.keys[real]): [real, part] for real, part in pairs.items()}
    columns: list[int] = []
    for name in [] if options.target == ["none"] else options.target or []:
        pair = None if sample.named(name) else by_name.get(name_key(name))
        columns += pair or [sample.find(name, "target")]
    return columns


def _without(columns: list[int], others: list[int]) -> list[int]:
    gone = set(others)
    return [column for column in columns if column not in gone]


def _titles(sample: Sample, columns: list[int]) -> str:
    return listing([sample.title(column) for column in columns])


def _note_features(sample: Sample, features: list[int], notes: list[str]) -> None:
    """Name a table's features, and first those that stand out from a run such as t0, t1, ..."""
    stems = {i: stem(sample.keys[i]) for i in features}
    counts = Counter(stems.values())
    if sample.names and len(counts) > 1:
        names = [shown(sample.names[i]) for i in sorted(features, key=lambda i: counts[stems[i]])]
        notes.append(f"The features are {listing(names)}; --drop leaves some out.")


def _check_features(sample: Sample, features: list[int]) -> None:
    if not features:
        raise InputError("no column is left as a feature. Check --target and --separator.")
    if text := sample.text_columns & set(features):
        word = next(filter(is_word, sample.cells(min(text))))
        raise InputError(
            f"{sample.title(min(text))} holds text, such as {shown(word)}, "
            f"and features are plain numbers. Mend it, or name it in --target, "
            f"--group or --drop."
        )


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
        raise InputError(f"--iq needs pairs, but there are {len(features)} features.")
    return dict(zip(features[::2], features[1::2], strict=True))
