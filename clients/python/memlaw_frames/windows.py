"""One look-back window for all the series of a panel."""

from collections.abc import Iterable, Mapping
from typing import Any


def common_window(answers: Mapping[Any, Any]) -> int:
    """The one look-back window that is best for all the series of a panel, if each learns its own weights.

    It has the least mean of the predicted errors, each as a multiple of its series' best, so that units do not matter.

    Parameters
    ----------
    answers : Panel
        What `look_back` or `plan` gave for a panel, in the library or the SDK. A plan without a look-back is left out.

    Returns
    -------
    int

    Examples
    --------
    >>> import memlaw
    >>> series = {d: memlaw.simulate(memlaw.Fractional(d), 4000, seed=1).values[0] for d in (0.2, 0.4)}
    >>> found = memlaw.look_back(series, lead=24, predict="path")
    >>> found[0.2].length, memlaw.common_window(found), found[0.4].length
    (12, 36, 43)
    """
    found = (getattr(each, "look_back", each) for each in answers.values())
    if not (errors := relative_errors(each for each in found if each)):
        raise ValueError("No series of this panel has a look-back window.")
    return min(errors, key=errors.__getitem__)


def relative_errors(look_backs: Iterable[Any], kind: str = "predicted") -> dict[int, float]:
    """At each window that all the series have, the mean of their errors as multiples of their own least."""
    curves = [{row.window: error for row in each.rows if (error := getattr(row, kind))} for each in look_backs]
    curves = [each for each in curves if each]
    shared = sorted(set.intersection(*map(set, curves))) if curves else []
    return {window: sum(each[window] / min(each.values()) for each in curves) / len(curves) for window in shared}
