"""Saved models: `model.json` describes the estimator, and a safetensors file holds its arrays."""

import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

import argand
from argand.atomic import atomic_file
from argand.bounds import Bound
from argand.errors import InputError
from argand.estimators.base import ModuleEstimator
from argand.estimators.repeats import SeenRows
from argand.models.description import build, describe

FORMAT_VERSION = 1
MANIFEST = "model.json"

_RECORDS = {record.__name__: record for record in (Bound, SeenRows)}


def save(model: ModuleEstimator, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a fitted estimator into the folder `path`.

    A model that is already there is replaced only with `overwrite`, and stays whole if the write
    fails: the weights' name comes from their content, and `model.json` is replaced last.
    """
    name = type(model).__name__
    if name not in dir(argand) or getattr(argand, name) is not type(model):
        raise TypeError(f"Only argand's own estimators can be saved, and this is a {name}.")
    check_is_fitted(model)
    folder = Path(path)
    if (folder / MANIFEST).exists() and not overwrite:
        raise FileExistsError(f"{folder} holds a model. Pass overwrite=True to replace it.")
    tensors: dict[str, Tensor] = {}
    fitted = {key: value for key, value in vars(model).items() if key.endswith("_")}
    manifest = {
        "format_version": FORMAT_VERSION,
        "estimator": name,
        "parameters": _encode(model.get_params(deep=False), "parameters", tensors),
        "fitted": _encode(fitted, "fitted", tensors),
    }
    weights = safetensors.torch.save(tensors)
    manifest["sha256"] = digest = hashlib.sha256(weights).hexdigest()
    # A search hands out NumPy's numbers, which end up in a network's config.
    text = json.dumps(manifest, indent=1, allow_nan=False, default=np.generic.item)
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_file(_weights_file(folder, digest)) as scratch:
        scratch.write_bytes(weights)
    with atomic_file(folder / MANIFEST) as scratch:
        scratch.write_text(text)
    for stale in folder.glob(_weights_file(folder, "?" * 16).name.replace("?", "[0-9a-f]")):
        if stale != _weights_file(folder, digest):
            stale.unlink()


def load(path: str | os.PathLike[str]) -> Any:
    """Read the estimator that `save` wrote into the folder `path`, onto the CPU."""
    folder = Path(path)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: there is no {MANIFEST} here, so this is not a saved model.")
    try:
        return _load(folder)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"{folder}: the model is damaged or cut short ({error}).") from error


def _load(folder: Path) -> ModuleEstimator:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder}: the model has format version {manifest['format_version']}, which is newer "
            f"than this argand reads ({FORMAT_VERSION}). Upgrade argand."
        )
    file = _weights_file(folder, manifest["sha256"])
    weights = file.read_bytes()
    if hashlib.sha256(weights).hexdigest() != manifest["sha256"]:
        raise ValueError(f"{file.name} does not match its checksum")
    tensors = safetensors.torch.load(weights)
    estimator = getattr(argand, manifest["estimator"])
    if not issubclass(estimator, ModuleEstimator):
        raise ValueError(f"{manifest['estimator']} is not an estimator")
    model: ModuleEstimator = estimator(**_decode(manifest["parameters"], tensors))
    model.__dict__.update(_decode(manifest["fitted"], tensors))
    return model


def _weights_file(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest[:16]}.safetensors"


def _encode(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """`value` as JSON, with each object tagged by its type. Arrays of numbers go in `tensors`."""
    match value:
        case np.generic():
            return _encode(value.item(), name, tensors)
        case float() if not np.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.random.RandomState():
            return None  # its state has moved on, so it no longer describes the fit
        case torch.device() | Path():
            return str(value)
        case list() | tuple():
            items = [_encode(item, f"{name}.{i}", tensors) for i, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
        case dict():
            return {"dict": {k: _encode(v, f"{name}.{k}", tensors) for k, v in value.items()}}
        case np.ndarray() if value.dtype.kind in "OU":
            return {"labels": _encode(value.tolist(), name, tensors), "dtype": value.dtype.kind}
        case np.ndarray() if value.dtype.kind == "c":
            return {"complex": _encode([value.real, value.imag], name, tensors)}
        case np.ndarray():
            tensors[name] = torch.from_numpy(value.copy())
            return {"array": name}
        case nn.Module():
            for key, tensor in value.state_dict().items():
                tensors[f"{name}.{key}"] = tensor.cpu().contiguous()
            return {"module": describe(value), "prefix": f"{name}."}
        case Bound() | SeenRows():
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"record": type(value).__name__, "fields": _encode(fields, name, tensors)}
    raise TypeError(f"{name} is a {type(value).__name__}, which a saved model cannot hold.")


def _decode(value: Any, tensors: dict[str, Tensor]) -> Any:
    match value:
        case list():
            return [_decode(item, tensors) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_decode(items, tensors))
        case {"dict": items}:
            return {key: _decode(item, tensors) for key, item in items.items()}
        case {"labels": labels, "dtype": "O" | "U" as dtype}:
            return np.array(labels, dtype=dtype)
        case {"complex": parts}:
            real, imaginary = _decode(parts, tensors)
            return real + 1j * imaginary
        case {"array": name}:
            return tensors[name].numpy().copy()
        case {"module": description, "prefix": prefix}:
            with torch.random.fork_rng(devices=[]):
                module = build(description)
            state = {
                key.removeprefix(prefix): tensor.clone()
                for key, tensor in tensors.items()
                if key.startswith(prefix)
            }
            module.load_state_dict(state, assign=True)  # keeps the saved precision
            return module.eval()
        case {"record": name, "fields": fields}:
            return _RECORDS[name](**_decode(fields, tensors))
    return value
