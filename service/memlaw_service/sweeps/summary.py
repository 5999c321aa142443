"""A configuration's row, from the runs of its seeds."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from memlaw_client.contract.sweeps import ExcessRisk, OverSeeds, Run, SweepRow, Theory
from memlaw_service.sweeps.stack import StoredRun
from memlaw_service.sweeps.verdict import verdict_of

_FIRST_LAG, _LAST_LAG = 3, 30


def slope_of(coefficients: ArrayLike) -> float | None:
    """The regression of log |β_j| on log j (G.5). There is none with fewer than two lags, or with a zero among them."""
    sizes = np.abs(coefficients)[_FIRST_LAG - 1 : _LAST_LAG]
    if len(sizes) < 2 or not sizes.all():
        return None
    return float(np.polyfit(np.log(_FIRST_LAG + np.arange(len(sizes))), np.log(sizes), 1)[0])


def row_of(target: str, stored: Sequence[StoredRun]) -> SweepRow:
    first, runs = stored[0], [each.run for each in stored]
    trained = [run for run in runs if run.first_chaos]
    first_chaos = np.mean([run.first_chaos or [] for run in trained], axis=0).tolist() if trained else None
    theory, excess = next((each.theory for each in stored if each.theory), Theory()), _excess_risk(runs)
    is_sampled = (
        first.model == "attention" or theory.inputs == "series" or (first.model, theory.inputs) == ("gated", "process")
    )
    return SweepRow(
        model=first.model,
        target=target,
        width=first.cell.width,
        contraction=first.cell.contraction,
        start=first.cell.start,
        **dict(theory),
        seeds=[run.seed for run in runs],
        unexplained=_over_seeds([run.unexplained for run in runs]),
        population=None if is_sampled else _over_seeds([run.population for run in runs]),
        excess_risk=excess,
        verdict=verdict_of(excess, theory, first.cell.width) if excess else None,
        slope=slope_of(first_chaos) if first_chaos else None,
        first_chaos=first_chaos,
        # The runs share their sample, so their errors need not average out.
        first_chaos_error=statistics.fmean(run.first_chaos_error or 0 for run in trained) if trained else None,
        runs=[Run(**{name: getattr(run, name) for name in Run.model_fields}) for run in runs],
        protocol=first.protocol,
    )


def _excess_risk(runs: Sequence[Run]) -> ExcessRisk | None:
    if not (errors := [run.sampling_error for run in runs if run.sampling_error is not None]):
        return None
    return ExcessRisk(**dict(_over_seeds([run.excess_risk for run in runs])), sampling_error=statistics.fmean(errors))


def _over_seeds(values: list[float | None]) -> OverSeeds:
    known = [value for value in values if value is not None]
    return OverSeeds(
        mean=statistics.fmean(known) if known else None,
        standard_error=statistics.stdev(known) / math.sqrt(len(known)) if len(known) > 1 else None,
        values=values,
    )
