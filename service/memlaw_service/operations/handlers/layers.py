"""audit and export"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import memlaw
from memlaw.layers import parameters
from memlaw.layers.audit import auditor
from memlaw_client.contract import layers as wire
from memlaw_client.contract import operations
from memlaw_service.operations.convert import inside, kernel, quantity, to_law, to_modes
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Fields, Handler, fields_of
from memlaw_service.operations.handlers.stability import scope

_MODE_BYTES = 100


def _arrays(layer: wire.Layer) -> dict[str, list[Any]]:
    return {name: value for name, value in vars(layer).items() if isinstance(value, list)}


def _channels(layer: wire.Layer) -> list[memlaw.Modes]:
    """An array with one channel serves them all."""
    arrays = _arrays(layer)
    count = max(map(len, arrays.values()))
    for name, array in arrays.items():
        if len(array) not in (1, count):
            cause = f"It has {len(array)} channels, and another array has {count}."
            raise memlaw.InputError("shape_mismatch", name, cause, "Give one row, or one number, for each channel.")
    build: Callable[..., memlaw.Modes] = getattr(parameters, f"from_{layer.kind}")
    if layer.kind == "s4d":
        build = partial(build, discretization=layer.discretization)
    if layer.kind == "mamba":
        if (layer.dt is None) == (layer.dt_bias is None):
            raise memlaw.InputError("conflicting_fields", "dt", "The step is not settled.", "Give dt or dt_bias.")
        if layer.dt_bias:
            arrays["dt"] = np.logaddexp(0, arrays.pop("dt_bias")).tolist()
    return [build(**{name: array[index % len(array)] for name, array in arrays.items()}) for index in range(count)]


def _audit(request: wire.AuditRequest) -> wire.AuditReply:
    law = to_law(request.law)
    with inside("layer"):
        channels = _channels(request.layer)
    rows = [
        wire.AuditRow(
            channel=index,
            states=each.states,
            risk=quantity(each.risk),
            optimum=quantity(each.optimum.upper),
            ratio=each.ratio,
            margin=each.margin,
            gain=each.gain,
            floor=each.floor,
            readout_risk=quantity(each.readout_risk),
            readout=kernel(each.readout),
        )
        for index, each in enumerate(map(auditor(law, request.gain, request.horizon), channels))
    ]
    return wire.AuditReply(rows=rows, **scope(law))


def _shape(layer: Fields) -> tuple[int, int]:
    """The channels and the modes, from fields that may not have been checked yet."""
    arrays = [each for each in layer.values() if isinstance(each, list)]
    rows = [row for each in arrays for row in each if isinstance(row, list)] or arrays
    return min(max(map(len, arrays), default=1), wire.MOST_CHANNELS), min(max(map(len, rows), default=1), 256)


def _audit_cost(request: wire.AuditRequest) -> float:
    each, (channels, modes) = effort(request.law), _shape(vars(request.layer))
    return each.design(min(2 * modes, 64), request.horizon) + channels * each.integral * (1 + modes**2 / 800)


def _audit_size(fields: Fields) -> int:
    channels, modes = _shape(fields_of(fields, "layer"))
    return channels * (400 + _MODE_BYTES * modes)


def _export(request: wire.ExportRequest) -> wire.ExportReply:
    if (request.modes is None) == (request.kernel is None):
        code = "missing_field" if request.kernel is None else "conflicting_fields"
        raise memlaw.InputError(code, "modes", "The kernel is not settled.", "Give either modes or a kernel.")
    with inside("kernel"):
        modes = to_modes(request.kernel) if request.kernel else request.modes or 0
    found = memlaw.export(
        to_law(request.law),
        modes,
        request.format,
        precision=request.precision,
        step=request.step,
        tolerance=request.tolerance,
        horizon=request.horizon,
    )
    return wire.ExportReply(
        format=request.format,
        precision=found.precision,
        step=found.step,
        risk=quantity(found.risk),
        exact_risk=quantity(found.exact_risk),
        recurrence=found.recurrence,
        parameters={name: values.tolist() for name, values in found.parameters.items()},
        kernel=kernel(found.kernel),
    )


def _export_cost(request: wire.ExportRequest) -> float:
    each = effort(request.law)
    own = 2 * effort(request.kernel).integral if request.kernel else each.design(request.modes or 0, request.horizon)
    return own + 2 * each.integral


def _export_size(fields: Fields) -> int:
    """The matrix A of the format scipy is mostly zeros."""
    modes = min(_shape(fields_of(fields, "kernel"))[1], 256) if fields.get("kernel") else 64
    return 4 * _MODE_BYTES * modes + 16 * modes**2


HANDLERS = [
    Handler(operations.AUDIT, _audit, _audit_cost, _audit_size),
    Handler(operations.EXPORT, _export, _export_cost, _export_size),
]
