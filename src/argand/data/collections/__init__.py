"""The public data sets of the two papers, from a folder or from a download cache."""

from argand.data.collections.catalog import MissingDataError, load, plain_name
from argand.data.collections.forms import Part, Split

__all__ = ["MissingDataError", "Part", "Split", "load", "plain_name"]
