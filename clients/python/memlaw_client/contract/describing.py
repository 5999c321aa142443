"""A law in words."""

from memlaw_client.contract.laws import Law

_MOST_LISTED = 8


def describe(law: Law) -> str:
    match law.kind:
        case "fractional":
            words = f"{'ARFIMA' if law.ar or law.ma else 'fractional noise'}, d = {law.d:g}"
            words = words if law.d else "ARMA" if law.ar or law.ma else "white noise"
        case "poles":
            words = "poles: " + ", ".join(f"d = {each.d:g} at frequency {each.frequency:g}" for each in law.poles)
        case "seasonal":
            words = f"seasonal, d = {law.d:g} with period {law.period}"
        case "algebraic":
            words = f"algebraic, weight {law.c:g}·lag^-{law.alpha:g} on the {law.input}"
        case "mixture":
            words = f"a mixture of {len(law.terms)} power laws on the {law.input}"
        case "exponential":
            words = f"{len(law.rates)} exponential modes on the {law.input}"
        case "coefficients":
            words = f"weights to lag {len(law.values):,} on the {law.input}"
    terms = "".join(f", {name} {_listed(getattr(law, name))}" for name in ("ar", "ma") if getattr(law, name, None))
    if differences := getattr(law, "differences", 0):
        terms += f", on the series differenced {'once' if differences == 1 else 'twice'}"
    return f"{words}{terms}, innovation variance {law.variance:.5g}"


def _listed(values: list[float]) -> str:
    rest = f" and {len(values) - _MOST_LISTED} more" * (len(values) > _MOST_LISTED)
    return " ".join(f"{each:g}" for each in values[:_MOST_LISTED]) + rest
