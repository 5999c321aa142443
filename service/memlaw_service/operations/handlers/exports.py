"""export"""

import memlaw
from memlaw_client.contract import exports as wire
from memlaw_service.operations.convert import filled, to_modes
from memlaw_service.operations.cost import Cost, Fields, count, fields_of
from memlaw_service.operations.handler import LAW, handles


def _entries(fields: Fields) -> int:
    """Of the matrix A of the format scipy, which is the largest part of any export."""
    return max(count("rates", most=256)(fields_of(fields, "kernel")), 64) ** 2


@handles("export", Cost(1e-5, 23, _entries), law=LAW, modes=2, format="s4d")
def _export(request: wire.ExportRequest) -> wire.ExportReply:
    if (request.modes is None) == (request.kernel is None):
        code = "missing_field" if request.kernel is None else "conflicting_fields"
        raise memlaw.InputError(code, "modes", "The kernel is not settled.", "Give either modes or a kernel.")
    modes = to_modes(request.kernel) if request.kernel else request.modes or 0
    options = request.model_dump(include={"precision", "step", "tolerance", "horizon"})
    found = memlaw.export(request.law, modes, request.format, **options)
    parameters = {name: values.tolist() for name, values in found.parameters.items()}
    return filled(wire.ExportReply, found, format=request.format, parameters=parameters)
