"""Nested lists of numbers as a safetensors file, without numpy."""

import json
import os
from array import array
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from safetensors import TensorSpec, serialize


def save_tensors(
    file: str | os.PathLike[str], tensors: Mapping[str, list[Any]], precision: str, config: Mapping[str, Any]
) -> None:
    """The numbers are rounded to that precision already."""
    # The specs point into these buffers, which must outlive them.
    buffers = {name: _packed(values, precision) for name, values in tensors.items()}
    specs = {
        name: TensorSpec(
            dtype=precision, shape=shape, data_ptr=data.buffer_info()[0], data_len=len(data) * data.itemsize
        )
        for name, (shape, data) in buffers.items()
    }
    Path(file).write_bytes(serialize(specs, {"format": "pt", "config": json.dumps(config)}))


def _packed(values: list[Any], precision: str) -> tuple[list[int], "array[Any]"]:
    shape = [len(values)]
    while isinstance(values[0], list):
        shape.append(len(values[0]))
        values = list(chain.from_iterable(values))
    data = array("d" if precision == "float64" else "f", values)
    # A bfloat16 is the upper half of a float32.
    return shape, array("H", data.tobytes())[1::2] if precision == "bfloat16" else data
