"""Files to arrays, without torch."""

from argand.data.dataset import Dataset
from argand.data.images import load_images
from argand.data.options import ReadOptions
from argand.data.reading import read, read_pieces
from argand.data.schema import schema_for
from argand.data.targets import means_classes
from argand.data.writing import write_predictions

__all__ = [
    "Dataset",
    "ReadOptions",
    "load_images",
    "means_classes",
    "read",
    "read_pieces",
    "schema_for",
    "write_predictions",
]
