"""The channels of a layer, from its parameters as it stores them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.modes import Modes
from memlaw.layers import parameters
from memlaw.numerics.arrays import Floats

_STEPS = ("log_dt", "dt", "dt_bias")


@dataclass(frozen=True, eq=False)
class Channels:
    """`modes` has those of each channel in turn, and every channel has as many."""

    kind: str
    count: int
    modes: Modes

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Modes:
        size = len(self.modes) // self.count
        return self.modes[index * size : (index + 1) * size]

    def __iter__(self) -> Iterator[Modes]:
        return map(self.__getitem__, range(self.count))

    @property
    def margins(self) -> Floats:
        """The slowest rate of each channel."""
        return self.modes.rates.reshape(self.count, -1).min(axis=1)


def channels_of(kind: str, **given: Any) -> Channels:
    """The keywords are those of `parameters.from_KIND`, with a row for each channel. A single row serves them all.

    A step is one number for each channel, and so is the `A_log` of kind mamba2.
    """
    options = {name: each for name, each in given.items() if isinstance(each, str)}
    arrays = {
        name: _table(name, each, is_column=name in _STEPS or kind == "mamba2")
        for name, each in given.items()
        if name not in options
    }
    shape = _common_shape(arrays)
    if kind in ("mamba", "mamba2"):
        if ("dt" in arrays) == ("dt_bias" in arrays):
            raise InputError("conflicting_fields", "dt", "The step is not settled.", "Give dt or dt_bias.")
        if len(arrays["A_log"]) == 1 < shape[0] == shape[1]:
            cause = f"One row of {shape[1]} entries with as many steps could be Mamba-2's, which has one entry a head."
            remedy = "For that, give the kind mamba2. For modes that all channels share, repeat the row for each."
            raise InputError("shape_mismatch", "A_log", cause, remedy)
        if "dt_bias" in arrays:
            arrays["dt"] = np.logaddexp(0, arrays.pop("dt_bias"))
    build = getattr(parameters, f"from_{kind.removesuffix('2')}")
    flat = {name: np.broadcast_to(each, shape).ravel() for name, each in arrays.items()}
    return Channels(kind, shape[0], build(**flat, **options))


def _table(name: str, values: Any, *, is_column: bool) -> Floats:
    """Channel × mode."""
    try:
        array = np.asarray(values, dtype=float)
    except ValueError:
        cause = "Its rows differ in length."
        raise InputError("shape_mismatch", name, cause, "Give every channel as many modes.") from None
    if not np.isfinite(array).all():
        raise InputError("not_finite", name, "NaN and infinity are not allowed.", "Give finite numbers.")
    return array.reshape(-1, 1) if is_column else np.atleast_2d(array)


def _common_shape(arrays: dict[str, Floats]) -> tuple[int, int]:
    """The first array says how many modes there are."""
    count, size = max(map(len, arrays.values())), next(iter(arrays.values())).shape[-1]
    for name, array in arrays.items():
        if len(array) not in (1, count):
            cause = f"It has {len(array)} channels, and another array has {count}."
            raise InputError("shape_mismatch", name, cause, "Give one row, or one number, for each channel.")
        if array.shape[1:] not in ((1,), (size,)):
            cause = f"It has the shape {array.shape}, for {size} modes a channel."
            raise InputError("shape_mismatch", name, cause, "Give one number for each mode.")
        if count * size > parameters.MOST_DECAYS:
            cause = f"{count:,} channels of {size:,} modes are too many."
            raise InputError("too_long", name, cause, f"Give at most {parameters.MOST_DECAYS:,} modes in all.")
    return count, size
