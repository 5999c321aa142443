"""audit"""

from typing import Any

from memlaw.errors import inside
from memlaw.layers.channels import channels_of
from memlaw.layers.reach import audit_layer, auditor_for
from memlaw.outcomes import ceiling
from memlaw_client.contract import layers as wire
from memlaw_service.operations.convert import filled
from memlaw_service.operations.cost import Cost, Fields
from memlaw_service.operations.handler import LAW, handles
from memlaw_service.operations.handlers.stability import SCOPE
from memlaw_service.operations.requests import one_of, refuse_given

# A unit of cost is about a millisecond, and a hundred bytes of reply.
_UNITS_A_LAYER = 70  # as its name may take
_UNITS_A_SCORE = 300  # of all a layer's channels together
_LAGS_A_UNIT = 16_384  # so long a horizon takes as long again


def _shape(layer: Any) -> tuple[int, int]:
    """Its channels, and the modes of each."""
    fields = layer if isinstance(layer, dict) else getattr(layer, "__dict__", {})
    arrays = [each for each in fields.values() if isinstance(each, list)]
    rows = [each[0] for each in arrays if each and isinstance(each[0], list)]
    # A list of numbers holds modes until it is checked, and channels after.
    modes = max(map(len, rows or arrays * isinstance(layer, dict)), default=1)
    return min(max(map(len, arrays), default=1), wire.MOST_CHANNELS), modes


def _units(fields: Fields) -> int:
    """A channel's own row counts as four modes, and its readout has at most 256."""
    layers = fields.get("layers")
    count = min(len(layers), wire.MOST_LAYERS) if isinstance(layers, dict) else 0
    if not fields.get("law"):
        return _UNITS_A_LAYER * max(count, 1)
    channels, modes = _shape(fields.get("layer"))
    horizon = lags if isinstance(lags := fields.get("horizon"), int) and 0 < lags <= 4 * _LAGS_A_UNIT else 0
    return (_UNITS_A_SCORE * count or 6 + channels * (4 + min(modes, 256))) * (1 + horizon // _LAGS_A_UNIT)


@handles("audit", Cost(1e-3, 100, _units), law=LAW, layer={"kind": "rates", "rates": [0.01, 0.5]})
def audited(request: wire.AuditRequest, *, by_channel: bool = True) -> wire.AuditReply:
    if one_of(request, "layer", "layers") == "layers":
        refuse_given(request, ["gain"], "Only the rows of one layer have a floor.")
    auditor, audits, layers = auditor_for(request.law, request.gain, request.horizon), [], []
    # One layer at a time: shared rows make a layer far larger than its request.
    for name, layer in ({"layer": request.layer} if request.layer else request.layers or {}).items():
        with inside(f"layers.{name}" if request.layers else name):
            channels = channels_of(**{field: each for field, each in vars(layer).items() if each is not None})
        if auditor and request.layer and by_channel:
            audits = list(map(auditor, channels))
        layers.append(audit_layer(name, channels, auditor))
    rows = [filled(wire.AuditRow, each, channel=at, optimum=each.optimum.upper) for at, each in enumerate(audits)]
    notes = {
        "step_note": wire.AT_THE_BIAS if any(each.kind.startswith("mamba") for each in layers) else None,
        "floor_note": wire.BEYOND_THE_GAIN if any(each.floor > ceiling(each.risk) for each in audits) else None,
    }
    return filled(wire.AuditReply, auditor, rows=rows, layers=layers, **notes, **SCOPE)
