"""risk"""

from memlaw_client.contract.base import Context, Quantity, Reply, Request
from memlaw_client.contract.laws import Candidate, Law


class RiskRequest(Request):
    law: Law
    candidate: Candidate
    """Any law, or the kind zero, harmonic or state_space."""
    context: Context | None = None
    """Cut the candidate after this many lags."""


class RiskReply(Reply):
    risk: Quantity
    """What predicting with the candidate adds to the best predictor's mean squared error."""
