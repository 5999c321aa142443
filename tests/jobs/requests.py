"""Batch lines of known cost."""

LAW = {"kind": "fractional", "d": 0.3}


def gap_lines(count):
    return [
        {"custom_id": f"g{n}", "operation": "context/gap", "body": {"law": LAW, "context": n}} for n in range(count)
    ]


def plan_lines(count):
    """A few milliseconds each."""
    return [
        {"custom_id": f"p{n}", "operation": "plan", "body": {"law": LAW, "tolerance": 1e-9 * (1 + n)}}
        for n in range(count)
    ]


SLOW = "information/pole-cusp"


def slow_body(size):
    """A request to `SLOW` that takes about 25 ms for each unit of size."""
    return {"frequency": 1, "d": 0.3, "shift": [0.1] * 3 * size}


# Runs for minutes.
LONG_LINE = {
    "operation": "information/kl",
    "body": {"law": {"kind": "algebraic", "alpha": 1.1}, "length": [10**15 - 1] * 10_000},
}


def bulky_lines(count):
    """Quick, with about 2 MB of reply each."""
    return [{"operation": "simulate", "body": {"law": LAW, "length": 100_000, "seed": n}} for n in range(count)]
