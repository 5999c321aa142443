"""What several operations read from a request, and the checks that its fields go together."""

from typing import Any, cast

import numpy as np

import memlaw
from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats
from memlaw.series.options import Fitting
from memlaw_client.contract import series as wire
from memlaw_client.contract.base import Request


def values_of(series: list[float | None] | None) -> Floats:
    return np.array(series or [], dtype=float)


def series_of(request: Any) -> memlaw.TimeSeries:
    """Of a request that has a series, with its times and regressors."""
    return memlaw.TimeSeries(values_of(request.series), request.times, request.regressors)


def fitting_of(request: wire.Fitting) -> Fitting:
    """The library's keywords, for the fields that are not at their defaults."""
    return cast(Fitting, request.model_dump(include=set(wire.Fitting.model_fields), exclude_defaults=True))


def one_of(request: Request, *names: str, required: bool = True) -> str | None:
    """The one among these fields that was given."""
    given = [name for name in names if getattr(request, name) is not None]
    if len(given) > 1:
        raise InputError("conflicting_fields", given[1], f"It cannot go with {given[0]}.", "Leave one of them out.")
    if required and not given:
        raise InputError("missing_field", names[0], "The field is missing.", f"Give {' or '.join(names)}.")
    return given[0] if given else None


def refuse_given(request: Request, names: list[str], cause: str) -> None:
    for name in names:
        if (value := getattr(request, name)) is not False and value != type(request).model_fields[name].default:
            raise InputError("conflicting_fields", name, cause, "Leave it out.")


def refuse_fitting(request: wire.Reporting, cause: str, *allowed: str) -> None:
    refuse_given(request, [name for name in wire.Reporting.model_fields if name not in allowed], cause)
