"""audit"""

import memlaw
from memlaw.errors import inside
from memlaw.layers.audit import auditor
from memlaw.layers.channels import channels_of
from memlaw_client.contract import layers as wire
from memlaw_service.operations.convert import filled
from memlaw_service.operations.cost import Cost, Fields, fields_of
from memlaw_service.operations.handler import LAW, handles
from memlaw_service.operations.handlers.stability import SCOPE


def _modes_in_all(fields: Fields) -> int:
    """A channel's own row counts as four."""
    arrays = [each for each in fields_of(fields, "layer").values() if isinstance(each, list)]
    modes = max(map(len, [row for each in arrays for row in each if isinstance(row, list)] or arrays), default=1)
    return min(max(map(len, arrays), default=1), wire.MOST_CHANNELS) * (4 + min(modes, 256))


@handles("audit", Cost(1e-3, 100, _modes_in_all), law=LAW, layer={"kind": "rates", "rates": [0.01, 0.5]})
def _audit(request: wire.AuditRequest) -> wire.AuditReply:
    law = memlaw.as_law(request.law)
    with inside("layer"):
        channels = channels_of(**request.layer.model_dump(exclude_none=True))
    found = enumerate(map(auditor(law, request.gain, request.horizon), channels))
    audits = [filled(wire.AuditRow, each, channel=index, optimum=each.optimum.upper) for index, each in found]
    return wire.AuditReply(rows=audits, **SCOPE)
