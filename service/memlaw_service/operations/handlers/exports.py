"""export"""

from dataclasses import dataclass

import memlaw
from memlaw.layers.export import MOST_GIVEN_MODES, MOST_NUMBERS
from memlaw.layers.targets import TARGETS
from memlaw.state.optimal.designer import MOST_MODES
from memlaw_client.contract import exports as wire
from memlaw_client.contract.laws import Law
from memlaw_service.operations.convert import filled, to_modes
from memlaw_service.operations.cost import NUMBER_BYTES, Cost, Fields, count, fields_of
from memlaw_service.operations.handler import LAW, handles
from memlaw_service.operations.requests import refuse_given

_SECONDS_A_NUMBER = 3e-7
_NUMBERS_A_STATE = 10  # in the kernels of a row and of the reply, and in the layer's vectors
_ZERO_BYTES = 4


def _filters(fields: Fields) -> int:
    rows = fields.get("filters") or fields_of(fields, "system").get("C")
    if not isinstance(rows, list) or not rows or not isinstance(rows[0], list):
        return 1
    is_across = fields.get("filters_in") == "columns"
    return len(rows[0]) if is_across else len(rows)


@dataclass(frozen=True)
class _ExportCost(Cost):
    """A layer's matrices grow with the square of its channels, and hold mostly zeros."""

    def seconds_for(self, fields: Fields, body: bytes) -> float:
        return super().seconds_for(fields, body) + _SECONDS_A_NUMBER * self._sizes(fields)[0]

    def reply_bytes(self, fields: Fields, body: bytes) -> int:
        numbers, states = self._sizes(fields)
        return super().reply_bytes(fields, body) + _ZERO_BYTES * numbers + NUMBER_BYTES * _NUMBERS_A_STATE * states

    @staticmethod
    def _sizes(fields: Fields) -> tuple[int, int]:
        """The numbers in the layer's tensors, and its states."""
        given = 2 * count("rates", most=MOST_GIVEN_MODES, default=0)(fields_of(fields, "kernel"))
        states = max(given or count("modes", most=MOST_MODES, default=MOST_MODES)(fields), 2)
        channels = max(count("channels", most=wire.MOST_EXPORTED_CHANNELS)(fields), _filters(fields))
        target = TARGETS.get(str(fields.get("format")), TARGETS["sections"])
        return min(target.numbers(channels, states, _filters(fields) == 1), MOST_NUMBERS), channels * states


@handles("export", _ExportCost(0.04, 300, _filters, fixed=1500), law=LAW, modes=2, format="s4d")
def _export(request: wire.ExportRequest) -> wire.ExportReply:
    found = _distilled(request) if request.law is None else _of_law(request, request.law)
    parameters = {name: values.tolist() for name, values in found.parameters.items()}
    return filled(wire.ExportReply, found, format=request.format, parameters=parameters)


def _of_law(request: wire.ExportRequest, law: Law) -> memlaw.Export:
    for_distilling = ["filters", "system", "filters_in", "relative_tolerance"]
    refuse_given(request, for_distilling, "It is for distilling, and a law is given.")
    if request.kernel:
        refuse_given(request, ["modes"], "A kernel is given too.")
    options = request.model_dump(include={"format", "channels", "precision", "step", "tolerance", "horizon"})
    return memlaw.export(law, to_modes(request.kernel) if request.kernel else request.modes, **options)


def _distilled(request: wire.ExportRequest) -> memlaw.Export:
    if request.filters is None and request.system is None:
        raise memlaw.InputError("missing_field", "law", "The field is missing.", "Give a law, filters or a system.")
    refuse_given(request, ["kernel", "channels"], "It needs a law. Each filter gets one channel, with its own kernel.")
    options = request.model_dump(exclude={"law", "filters", "kernel", "channels"}, exclude_none=True)
    return memlaw.distil(request.filters, **options)
