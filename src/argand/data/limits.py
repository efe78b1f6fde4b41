"""The limits on input. Each is checked before the memory that it guards is taken."""

import math
from collections.abc import Sequence

from argand.errors import InputError

MAX_VALUES = 2_000_000_000  # held in memory at once
MAX_COLUMNS = 1_000_000
MAX_LINE = 64 << 20  # characters
MAX_PIXELS = 8192 * 8192  # of one image
MAX_METADATA = 256 << 20  # bytes of SigMF's JSON

# Measured data packs 2 to 20 times, and a file made to exhaust memory 1,000 times or more.
MAX_EXPANSION = 200
FREE_EXPANSION = 32 << 20  # so much is harmless whatever it came from

PIECE_VALUES = 1 << 22  # about so many values make one piece of a large file


def check_values(shape: Sequence[int]) -> None:
    """Refuse an array that is too large to hold."""
    if math.prod(shape) > MAX_VALUES:
        raise InputError(
            f"an array of shape {tuple(shape)} is past the limit of {MAX_VALUES:,} values "
            "in memory. Use a part of the data."
        )


def check_expansion(stored: int, expanded: int, remedy: str = "unpack it first") -> None:
    """Refuse `stored` bytes that would turn into far more."""
    if expanded > max(FREE_EXPANSION, MAX_EXPANSION * stored):
        raise InputError(
            f"{stored:,} bytes expand to {expanded:,} or more, past the limit of "
            f"{MAX_EXPANSION} times. If the data is sound, {remedy}."
        )


def rows_in_piece(shape: Sequence[int]) -> int:
    """How many rows of this shape make one piece."""
    return max(1, PIECE_VALUES // max(1, math.prod(shape)))
