"""The list of operations. Routes, OpenAPI entries and commands are derived from it."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from memlaw_client.contract.base import Reply, Request
from memlaw_client.contract.context import GapReply, GapRequest
from memlaw_client.contract.information import KlReply, KlRequest
from memlaw_client.contract.plan import PlanReply, PlanRequest
from memlaw_client.contract.risk import RiskReply, RiskRequest
from memlaw_client.contract.stability import FloorReply, FloorRequest
from memlaw_client.contract.state import StateBoundsReply, StateBoundsRequest

Q = TypeVar("Q", bound=Request)
R = TypeVar("R", bound=Reply)


@dataclass(frozen=True)
class Operation(Generic[Q, R]):
    name: str
    request: type[Q]
    reply: type[R]
    summary: str

    @property
    def path(self) -> str:
        return f"/v1/{self.name}"


PLAN = Operation("plan", PlanRequest, PlanReply, "The states, context and stability margin that a tolerance needs.")
STATE_BOUNDS = Operation(
    "state/bounds", StateBoundsRequest, StateBoundsReply, "The best kernel with so many modes, and a lower bound."
)
CONTEXT_GAP = Operation("context/gap", GapRequest, GapReply, "The excess risk of seeing only so many past values.")
STABILITY_FLOOR = Operation(
    "stability/floor", FloorRequest, FloorReply, "The least risk of a recurrence with a given contraction."
)
INFORMATION_KL = Operation("information/kl", KlRequest, KlReply, "The KL divergence of a block from white noise.")
RISK = Operation("risk", RiskRequest, RiskReply, "The excess risk of a candidate kernel.")

OPERATIONS: dict[str, Operation[Any, Any]] = {
    operation.name: operation for operation in (PLAN, STATE_BOUNDS, CONTEXT_GAP, STABILITY_FLOOR, INFORMATION_KL, RISK)
}
