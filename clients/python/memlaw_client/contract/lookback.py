"""The look-back window in a plan, and the forecast that it is for."""

from memlaw_client.contract.base import Predict, Reply


class WindowError(Reply):
    """The mean squared error of a linear model with this window, at the plan's lead and after any transform."""

    window: int
    predicted: float
    """What the fitted model expects on new data, for weights that are learned from the whole series."""
    held_out: float | None = None
    """On the last quarter of the series, for weights that were fitted to the values before it."""
    standard_error: float | None = None
    """Of the difference between that and the held-out error of the best predicted window."""


class LookBack(Reply):
    """For least squares with an intercept, from the last values of the series straight to the target."""

    length: int
    """The window with the least predicted error."""
    shortest: int
    """The shortest window whose predicted error is within 1% of that."""
    longest: int
    """The longest such window."""
    values: int
    """The number of values that the weights are learned from."""
    origins: int
    """The number of held-out forecasts that were scored."""
    rows: list[WindowError]


def forecast_words(lead: int, predict: Predict) -> str:
    return (
        {
            "value": f"the value {lead:,} steps ahead",
            "mean": f"the mean of the next {lead:,} values",
            "path": f"each of the next {lead:,} values",
        }[predict]
        if lead > 1
        else "the next value"
    )
