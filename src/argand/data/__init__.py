"""Files to arrays, without torch."""

from argand.data.dataset import Dataset
from argand.data.options import ReadOptions
from argand.data.reading import read

__all__ = ["Dataset", "ReadOptions", "read"]
