"""Builds a user's own torch module from their Python file and their weights."""

import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_model
from torch import nn

from argand.errors import InputError


def build_module(factory: str, weights: Path | None) -> nn.Module:
    """Run FILE.py of "FILE.py:NAME", and take the module that NAME is, or returns when called."""
    name_of_file, _, name = factory.rpartition(":")
    file = Path(name_of_file)
    if not file.is_file():
        raise InputError(f"{factory}: expected FILE.py:NAME, with a file that exists.")
    folder = str(file.resolve().parent)
    sys.path.insert(0, folder)  # as `python FILE.py` would, for the files beside it
    try:
        with redirect_stdout(sys.stderr):  # standard output may be for JSON
            found = runpy.run_path(str(file)).get(name)
            module = found() if callable(found) and not isinstance(found, nn.Module) else found
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(file)]
        raise InputError(f"{file}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    if not isinstance(module, nn.Module):
        raise InputError(f"{file}: {name!r} must be a torch module, or return one when called.")
    if weights is not None:
        _load(module, weights)
    return module


def _load(module: nn.Module, weights: Path) -> None:
    try:
        load_model(module, weights)
    except (SafetensorError, OSError) as error:
        raise InputError(
            f"{weights}: cannot read this as safetensors ({error}). Pickled weights are never "
            "read; write them with safetensors.torch.save_model(module, path)."
        ) from error
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{weights}: these weights do not fit the module. {cause}") from error
