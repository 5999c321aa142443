"""Approximation time, memory and storage of training, fitted on one CPU core."""

import math

from memlaw_client.contract.sweeps import Inputs, Model, Protocol
from memlaw_service.operations.cost import NUMBER_BYTES

LINEAR_MODELS = ("ssm", "complex")

# The ssm reduces a longer window to about so many features.
LONGEST_PLAIN_WINDOW, _FEATURES = 128, 56

_ROW_BYTES = 2_900
_ATTENTION_PARAMETERS = 17_200


def windows_at_once(model: Model, context: int) -> int:
    """A larger batch is split. It depends on nothing else, so that a run's sums are the same in every stack."""
    return max(2**13 // context, 1) if model == "attention" else 256


def reach(contraction: float, context: int, epsilon: float) -> int:
    """How many of the latest inputs a gated state, and its derivatives, still feel at this precision."""
    return min(math.ceil(math.log(epsilon * (1 - contraction) ** 2 / 16) / math.log(contraction)) + 1, context)


def item_bytes(protocol: Protocol) -> int:
    return 8 if protocol.precision == "float64" else 4


def checkpoints(protocol: Protocol) -> int:
    return 1 + -(-protocol.steps // protocol.validate_every)


def data_bytes(protocol: Protocol) -> int:
    return (protocol.train + protocol.validation + protocol.test) * protocol.context * item_bytes(protocol)


def _diagnostic(model: Model, protocol: Protocol, inputs: Inputs) -> int:
    return 0 if (model, inputs) == ("gated", "white") else protocol.diagnostic or 0


def _features(model: Model, context: int) -> int:
    return _FEATURES if model == "ssm" and context > LONGEST_PLAIN_WINDOW else context


def _windows(model: Model, protocol: Protocol, inputs: Inputs) -> float:
    """That one run sees. One that is only scored counts as half."""
    scored = checkpoints(protocol) * protocol.validation + protocol.test + _diagnostic(model, protocol, inputs)
    return protocol.steps * protocol.batch + scored / 2


def run_seconds(model: Model, protocol: Protocol, inputs: Inputs, width: int, contraction: float | None) -> float:
    """What one more run adds to a stack. A linear model takes as long as the widest there."""
    context, windows = protocol.context, _windows(model, protocol, inputs)
    is_double = protocol.precision == "float64"
    if model == "attention":
        return (5 if is_double else 1) * windows * context * (1.2e-6 + 1.6e-9 * context)
    if model in LINEAR_MODELS:
        passes = protocol.steps * math.ceil(protocol.batch / windows_at_once(model, context))
        features = _features(model, context)
        response = 3e-9 * features if features < context else 7e-9 * math.sqrt(context) + 3e-10 * context
        return windows * (1e-8 + 1.8e-10 * features) + passes * width * response
    lags = reach(contraction or 0.5, context, 2.0 ** (-52 if is_double else -23))
    return (windows + 16 * protocol.steps) * (3e-8 + (8 if is_double else 1) * width * lags * 3.5e-10)


def seed_seconds(model: Model, protocol: Protocol) -> float:
    """Gathering one seed's batches, which all its runs share."""
    return protocol.steps * protocol.batch * _features(model, protocol.context) * (3e-9 if model == "gated" else 1.3e-9)


def state_seconds(model: Model, context: int, width: int) -> float:
    """The search for the best kernel of one width."""
    searches = {"attention": 0, "complex": 2}.get(model, 1)
    return searches * (0.01 + 8e-5 * context) * (1 + min(width, 64) / 32)


def capped_seconds(model: Model, context: int) -> float:
    """The search for an optimum within the budgets. On white noise each width has its own."""
    return 0.1 + 5e-4 * context if model == "ssm" else 0.0


def stack_seconds(model: Model, protocol: Protocol, inputs: Inputs) -> float:
    """What a stack takes besides its seeds, its runs and their theory."""
    drawn, diagnostic = protocol.train + protocol.validation + protocol.test, _diagnostic(model, protocol, inputs)
    # A process's windows come by Fourier transforms, and the diagnostic ones are decorrelated by more of them.
    nanoseconds = 45 * drawn + 130 * diagnostic if inputs == "process" else 12 * (drawn + diagnostic)
    return protocol.steps * (3e-3 if model == "attention" else 6e-4) + 1e-9 * nanoseconds * protocol.context


def run_bytes(model: Model, protocol: Protocol, widest: int) -> int:
    """The working memory of one run. Narrower ones are padded to the widest of their stack."""
    at_once = windows_at_once(model, protocol.context)
    targets = 8 * (protocol.train + protocol.validation + 3 * protocol.test)
    return (
        targets
        + 16 * at_once * protocol.context
        + widest * (24 * at_once + 100 * max(math.isqrt(protocol.context), 16))
    )


def stored_bytes(model: Model, protocol: Protocol, width: int) -> int:
    """A cap on one run's row, apart from the names of its target."""
    parameters = _ATTENTION_PARAMETERS + 8 * protocol.context if model == "attention" else 4 * width
    return _ROW_BYTES + NUMBER_BYTES * (parameters + 2 * protocol.context + checkpoints(protocol))
