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


def slow_body(rows):
    """About 25 ms a row."""
    return {"law": LAW, "modes": [64] * rows}
