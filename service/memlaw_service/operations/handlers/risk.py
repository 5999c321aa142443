"""risk"""

import memlaw
from memlaw_client.contract import operations
from memlaw_client.contract.risk import RiskReply, RiskRequest
from memlaw_service.operations.convert import quantity, to_candidate, to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler, rows


def _run(request: RiskRequest) -> RiskReply:
    risk = memlaw.excess_risk(to_law(request.law), to_candidate(request.candidate, request.law), request.context)
    return RiskReply(risk=quantity(risk))


def _cost(request: RiskRequest) -> float:
    own, other = effort(request.law), effort(request.candidate)
    if request.candidate.kind == "zero":
        return 3 * own.gap
    both_fractional = request.law.kind == request.candidate.kind == "fractional"
    if both_fractional and own.has_closed_forms and other.has_closed_forms and request.context is None:
        return 2e-5
    return other.build + own.integral + other.integral


HANDLERS = [Handler(operations.RISK, _run, _cost, rows(80))]
