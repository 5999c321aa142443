"""The channels of a layer, from its parameters as it stores them."""

from functools import partial
from typing import Any

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.modes import Modes
from memlaw.layers import parameters


def channels_of(kind: str, **given: Any) -> list[Modes]:
    """The keywords are those of `parameters.from_KIND`, with a row for each channel. A single row serves them all."""
    arrays = {name: value for name, value in given.items() if isinstance(value, list)}
    count = max(map(len, arrays.values()))
    for name, array in arrays.items():
        if len(array) not in (1, count):
            cause = f"It has {len(array)} channels, and another array has {count}."
            raise InputError("shape_mismatch", name, cause, "Give one row, or one number, for each channel.")
    if kind == "mamba" and ("dt" in arrays) == ("dt_bias" in arrays):
        raise InputError("conflicting_fields", "dt", "The step is not settled.", "Give dt or dt_bias.")
    if "dt_bias" in arrays:
        arrays["dt"] = np.logaddexp(0, arrays.pop("dt_bias")).tolist()
    options = {name: each for name, each in given.items() if isinstance(each, str)}
    build = partial(getattr(parameters, f"from_{kind}"), **options)
    return [build(**{name: each[index % len(each)] for name, each in arrays.items()}) for index in range(count)]
