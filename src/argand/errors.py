"""The errors that users can act on."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Input that argand cannot use. The message names the file, the place and the cause."""


class MissingExtraError(ImportError):
    """An optional library is absent. The message gives its install command."""


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {module.partition('.')[0]}. "
            f'In the argand checkout, run: pip install ".[{extra}]"'
        ) from error
