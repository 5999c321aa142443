"""risk"""

from memlaw_client.contract.base import Ahead, Context, Quantity, Reply
from memlaw_client.contract.laws import Candidate, Law


class RiskRequest(Ahead):
    law: Law
    candidate: Candidate
    """Any law, or the kind zero, harmonic or state_space. A path needs a law, or a kernel with `path_weights`."""
    context: Context | None = None
    """Cut the candidate after this many lags."""


class RiskReply(Reply):
    risk: Quantity
    """What predicting with the candidate adds to the best predictor's mean squared error."""
