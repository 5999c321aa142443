"""The table of laws, by which the library reads one from a dict or from the SDK."""

from collections.abc import Mapping
from typing import Any, Protocol

from memlaw.errors import InputError, inside
from memlaw.laws.algebraic import Algebraic, Mixture
from memlaw.laws.cyclic import Cyclic, simplest
from memlaw.laws.explicit import Coefficients, Exponential
from memlaw.laws.fractional import Fractional
from memlaw.laws.law import Law
from memlaw.laws.seasonal import Seasonal
from memlaw.laws.seasonal_arfima import SeasonalArfima

LAWS: dict[str, type[Law]] = {
    each.kind: each
    for each in (Fractional, Cyclic, Seasonal, SeasonalArfima, Algebraic, Mixture, Exponential, Coefficients)
}


class Dumpable(Protocol):
    """One of the SDK's models, which the library knows by this method alone."""

    def model_dump(self, *, exclude_none: bool) -> dict[str, Any]: ...


LawLike = Law | Dumpable | Mapping[str, Any]


def as_law(law: LawLike, field: str = "law") -> Law:
    """The library's form of a law. Every function that takes a law calls this first.

    Parameters
    ----------
    law : Law, SDK law or dict
        A dict has a ``kind`` and that law's keywords, as in a request. `Law.to_dict` is the way back.
    field : str
        The name under which to report an error.

    Returns
    -------
    Law

    Examples
    --------
    >>> import memlaw
    >>> memlaw.as_law({"kind": "seasonal", "d": 0.3, "period": 12})
    Seasonal(d=0.3, period=12, variance=1.0)
    """
    if isinstance(law, Law):
        return law
    fields = fields_of(law, field)
    if (kind := fields.pop("kind", None)) not in LAWS:
        raise InputError("unknown_kind", f"{field}.kind", f"{kind!r} is no law.", f"Give one of {', '.join(LAWS)}.")
    try:
        with inside(field):
            built = LAWS[kind](**fields)
    except TypeError as error:
        raise InputError("invalid_value", field, f"{error}.", f"Give the keywords of a {kind} law.") from None
    return simplest(built) if isinstance(built, Cyclic) else built


def as_kernel(law: LawLike, field: str) -> Law:
    """A law of which only the kernel is used, so that need not be a stable autoregression. A reply's has no kind."""
    if isinstance(law, Law):
        return law
    fields = {"kind": "exponential"} | fields_of(law, field)
    return as_law(fields | {"input": "innovations"} if "input" in fields else fields, field)


def as_comparable(other: LawLike, law: Law, field: str) -> Law:
    """A law that is compared with `law`, so both must be about the same series."""
    other = as_law(other, field)
    if other.is_process and other.differences != law.differences:
        cause = f"It is about the series differenced {other.differences} times, and the law {law.differences} times."
        raise InputError("conflicting_fields", field, cause, "Give both the same differences.")
    return other


def fields_of(given: Dumpable | Mapping[str, Any], field: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    if not hasattr(given, "model_dump"):
        raise InputError("invalid_value", field, f"A {type(given).__name__} is no {field}.", "Give one, or its dict.")
    return given.model_dump(exclude_none=True)
