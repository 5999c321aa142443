"""risk"""

import memlaw
from memlaw_client.contract import operations
from memlaw_client.contract.risk import RiskReply, RiskRequest
from memlaw_service.operations.convert import quantity, to_candidate, to_law
from memlaw_service.operations.handler import Handler


def _run(request: RiskRequest) -> RiskReply:
    risk = memlaw.excess_risk(to_law(request.law), to_candidate(request.candidate), request.context)
    return RiskReply(risk=quantity(risk))


def _cost(request: RiskRequest) -> float:
    candidate = request.candidate
    if candidate.kind == "zero":
        return 2e-5 if to_law(request.law).closed_gap else 2e-3
    if request.law.kind == candidate.kind == "fractional" and request.context is None:
        return 2e-5
    if candidate.kind == "state_space":
        return 2e-2 + 3e-5 * len(candidate.u) ** 2
    return 3e-2 + (3e-5 * len(candidate.rates) if candidate.kind == "exponential" else 0)


RISK = Handler(operations.RISK, _run, _cost, row_bytes=80)
