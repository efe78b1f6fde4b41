"""What the customary names of columns and arrays say. A key is a name as `name_key` has it."""

import re

CLASS_NAMES = frozenset({"label", "labels", "class", "class_label", "class_id", "label_id"})
LABEL_NAMES = CLASS_NAMES | {"target", "targets"}
TARGET_NAMES = LABEL_NAMES | {"y"}
OUTPUT_STEMS = frozenset({"y", "target", "out", "output"})
GROUP_NAME = re.compile(r"(group|subject|patient|participant|recording|session)s?(_?id)?")
ID_NAME = re.compile(
    r"((row|sample)_?)?(index|idx|no\.?|nr\.?|number)|row|#|level_0|unnamed:.*"
    r"|name|file(_?name)?|path|date(_?time)?|time_?stamp|(note|remark|comment)s?"
)
TIME_NAME = re.compile(r"(t|time|seconds)(_?[(\[]?([mμun]?s|sec|seconds)[)\]]?)?")

_IMAGINARY = {"i": "q", "re": "im", "real": "imag"}
_REAL = re.compile(r"(?<![^\W\d_])(i|re|real)(?![^\W\d_])")


def is_entity_id(name: str) -> bool:
    """Whether a name, as it is spelled, is like id, user_id or DeviceId."""
    return bool(re.search(r"(?i:(^|[\s_-])(uu)?id)$|[a-z]I[Dd]$", name))


def stem(key: str) -> str:
    """A name without its number: t of t0, t1, t2."""
    return re.sub(r"[\d.+_-]+", "", key)


def named_pairs(keys: list[str]) -> dict[int, int]:
    """For each column named as a real part (I3, x_re, real), that of its imaginary part."""
    places = {key: i for i, key in enumerate(keys)}
    pairs = {}
    for i, key in enumerate(keys):
        partner = _REAL.sub(lambda part: _IMAGINARY[part[1]], key, count=1)
        if partner != key and partner in places:
            beside = keys[i + 1 : i + 2] == [partner]  # tells I,Q,I,Q apart
            pairs[i] = i + 1 if beside else places[partner]
    return pairs


def pair_name(key: str) -> str:
    """The name of a pair, from that of its real part: out of out_re."""
    return _REAL.sub("", key, count=1).strip("_.()")
