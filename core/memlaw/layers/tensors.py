"""Named tensors, from safetensors files or from a state dict. Files are read one tensor at a time, on demand."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats, without_torch

Source = str | os.PathLike[str] | Mapping[str, Any]

_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_CONVERT = (
    "Convert it: load its state dict with torch.load(FILE, weights_only=True), and save that with safetensors.torch."
    "save_file({name: each.contiguous().clone() for name, each in state.items()}, 'model.safetensors')."
)


class Tensors:
    """Those of a state dict. `config` is what transformers saves beside a model's tensors."""

    def __init__(self, holders: Mapping[str, Any], config: Mapping[str, Any]) -> None:
        self._holders, self.names, self.config = holders, list(holders), config

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(np.shape(self._holders[name]))

    def floats(self, name: str) -> Floats | None:
        """None if it is quantised or complex."""
        values = self._holders[name]
        if any(word in str(getattr(values, "dtype", "")) for word in ("int8", "float8", "complex")):
            return None
        return np.array(without_torch(values), dtype=float)


class _Stored(Tensors):
    """Each name is held by its open file."""

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._holders[name].get_slice(name).get_shape())

    def floats(self, name: str) -> Floats | None:
        file = self._holders[name]
        is_float = file.get_slice(name).get_dtype() in ("F64", "F32", "F16", "BF16")
        return file.get_tensor(name).astype(float) if is_float else None


@contextmanager
def opened(source: Source) -> Iterator[Tensors]:
    if isinstance(source, Mapping):
        yield Tensors(dict(_flattened(source)), {})
        return
    if not isinstance(source, str | os.PathLike):
        raise _refusal(f"It is a {type(source).__name__}.", "Give a path, or the model's state_dict().")
    # Imported here because most answers need neither. The first teaches numpy bfloat16.
    import ml_dtypes  # noqa: F401
    from safetensors import SafetensorError, safe_open

    path, holders = Path(source), dict[str, Any]()
    with ExitStack() as stack:
        for file in _files(path):
            try:
                handle = stack.enter_context(safe_open(file, framework="numpy"))
            except SafetensorError as error:
                cause = f"{file} is not a whole safetensors file ({error})."
                raise _refusal(cause, "Download or save it again. A clone of a repository needs Git LFS.") from None
            if twice := holders.keys() & handle.keys():
                raise _refusal(f"Several files in {path} hold {min(twice)!r}.", "Give one model's file or folder.")
            holders |= dict.fromkeys(handle.keys(), handle)
        config = (path if path.is_dir() else path.parent) / "config.json"
        yield _Stored(holders, _json(config) if config.is_file() else {})


def _flattened(state: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Flax nests its parameters, and a training checkpoint its state dict."""
    for name, each in state.items():
        if isinstance(each, Mapping):
            yield from _flattened(each, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", each


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        indices, files = (sorted(path.glob(f"[!.]*.safetensors{end}")) for end in (".index.json", ""))
        pickles = sorted(each for each in path.iterdir() if each.suffix in _PICKLES)
        if not (found := indices or files or pickles[:1]):
            raise _refusal(f"{path} holds no .safetensors file.", "Give the folder that the model was saved to.")
        return [file for each in found for file in _files(each)]
    if not path.exists():
        raise _refusal(f"{path} does not exist.", "Give a .safetensors file, or a folder with all of a model's files.")
    if path.suffix.lower() in _PICKLES:
        raise _refusal(f"{path} is a pickle, which can run any code when it is read, so it is not opened.", _CONVERT)
    if not path.name.endswith(".safetensors.index.json"):
        return [path]
    shards = _json(path).get("weight_map")
    if not isinstance(shards, dict) or not all(str(each).endswith(".safetensors") for each in shards.values()):
        raise _refusal(f"{path} has no weight_map of safetensors files.", "Save the model again.")
    return [file for each in sorted(set(shards.values())) for file in _files(path.parent / each)]


def _json(path: Path) -> dict[str, Any]:
    try:
        # transformers writes infinity as {"__float__": "Infinity"}.
        return dict(
            json.loads(path.read_bytes(), object_hook=lambda x: float(x["__float__"]) if "__float__" in x else x)
        )
    except (ValueError, TypeError) as error:
        raise _refusal(f"{path} is not a JSON object ({error}).", "Download or save it again.") from None


def _refusal(cause: str, remedy: str) -> InputError:
    return InputError("invalid_checkpoint", "checkpoint", cause, remedy)
