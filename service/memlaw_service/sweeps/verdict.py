"""Whether training agrees with the plan, in a sentence."""

from memlaw_client.contract.sweeps import ExcessRisk, Theory

_NEAR = 1.1
_CLEAR = 2.0  # standard errors
_ROUNDING = 1e-7  # of the best error: single precision cannot tell smaller differences apart


def verdict_of(excess: ExcessRisk, theory: Theory, width: int) -> str:
    """The plan is `upper`, or for a model without states the gap."""
    mean, noise = excess.mean or 0.0, excess.sampling_error or 0.0
    gap = theory.gap if isinstance(theory.gap, float) else 0.0
    plan = gap if theory.upper is None else theory.upper
    slack = _CLEAR * noise + _ROUNDING * (theory.best_error or 0)

    def reaches(risk: float) -> bool:
        return mean - slack <= _NEAR * risk

    means = (
        "the window allows"
        if theory.upper is None
        else f"on this window a linear recurrence of width {width:,} reaches"
    )
    compared = f"its excess risk is {mean:.3g}{f' ± {noise:.2g}' if noise else ''}, and {means} {plan:.3g}"
    if theory.inputs == "series":
        compared += " if the fitted law is true"
        if mean + slack < plan / _NEAR:
            return f"Training does better than the plan on the test windows: {compared}."
        if reaches(plan):
            return f"Training agrees with the plan, as far as the test windows can tell: {compared}."
    elif reaches(plan):
        return f"Training agrees with the plan: {compared}."
    if (own := theory.best_in_class) is None or own <= _NEAR * plan:
        return f"Training falls short of the plan: {compared}."
    limits = "complex modes alone" if theory.gain is None else "positive decays within its contraction and budgets"
    if reaches(own):
        return f"Training finds the best of its class, but {limits} cannot meet the plan: {compared}."
    return f"Training falls short of the plan: {compared}, while {limits} reach {own:.3g}."
