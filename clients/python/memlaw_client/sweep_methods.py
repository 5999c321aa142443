"""The SDK's methods for training sweeps."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from memlaw_client import job_methods
from memlaw_client.binding import Method
from memlaw_client.contract.jobs import Job
from memlaw_client.contract.laws import Law
from memlaw_client.contract.model import Transform
from memlaw_client.contract.series import Method as FittingMethod
from memlaw_client.contract.sweeps import (
    SWEEPS,
    Budgets,
    Forecast,
    Grid,
    Model,
    Precision,
    Preset,
    RunDetail,
    Start,
    SweepReply,
    SweepRow,
    Target,
)
from memlaw_client.export import Destination, opened, write_csv
from memlaw_client.flows import Exchange, Flow, job_path
from memlaw_client.job_methods import JobLike

TargetLike = str | Law | Target | Mapping[str, Any]

_LEADING_COLUMNS = ["model", "target", "width", "contraction", "start", "seeds"]
_LEADING_COLUMNS += ["unexplained.mean", "unexplained.standard_error", "slope", "floor", "optimum"]
_LEADING_COLUMNS += ["excess_risk.mean", "excess_risk.standard_error", "excess_risk.sampling_error"]
_LEADING_COLUMNS += ["gap", "lower", "upper", "best_in_class", "verdict"]


class SweepFields(TypedDict, total=False):
    """See `SweepRequest` for their meanings."""

    models: Model | Iterable[Model]
    targets: TargetLike | Iterable[TargetLike]
    widths: int | Iterable[int]
    contractions: float | Iterable[float]
    starts: Start | Iterable[Start]
    seeds: Iterable[int]
    parts: Iterable[Grid | Mapping[str, Any]]
    series: Any
    times: Any
    regressors: Any
    periods: Iterable[float]
    method: FittingMethod
    orders: Iterable[int] | Literal["auto"]
    cycles: int | Literal["auto"]
    bandwidth: int
    transform: Transform
    detrend: bool
    keep_outliers: bool
    lead: int
    predict: Forecast
    context: int
    steps: int | Mapping[Model, int]
    rate: float | Mapping[Model, float]
    batch: int
    budgets: Budgets | Mapping[str, float] | Literal["none"] | None
    train: int
    validation: int
    test: int
    diagnostic: int
    validate_every: int
    precision: Precision


class SweepResult(SweepReply):
    job: str
    """The id of the job, which holds the trained parameters until it is deleted."""

    def to_csv(self, destination: Destination) -> None:
        with opened(destination) as output:
            write_csv(lambda: map(_record, self.rows), _LEADING_COLUMNS, output)


def _record(row: SweepRow) -> dict[str, Any]:
    """Without the coefficients, which can be too long for a spreadsheet's cell."""
    runs = {name: [getattr(run, name) for run in row.runs] for name in ("index", "status", "best_step", "hash")}
    return row.model_dump(exclude={"first_chaos", "kernel"}, exclude_none=True) | {"runs": runs}


def submit_sweep(
    preset: Preset | None = None, *, idempotency_key: str | None = None, **fields: Unpack[SweepFields]
) -> Flow[Job]:
    """Start a preset, or a grid of your own, without waiting for it. `budgets=None` lifts the caps."""
    return job_methods.submit(SWEEPS, {"preset": preset, **fields}, idempotency_key=idempotency_key)


def sweep(preset: Preset | None = None, *, progress: bool = False, **fields: Unpack[SweepFields]) -> Flow[SweepResult]:
    """Train a preset, or a grid of your own, and return a row for each configuration."""
    finished = yield from job_methods.wait((yield from submit_sweep(preset, **fields)), progress=progress)
    return (yield from sweep_result(finished))


def sweep_result(job: JobLike) -> Flow[SweepResult]:
    """The rows of a sweep that has ended."""
    found = yield from job_methods.of_operation(job, SWEEPS)
    return SweepResult.model_validate({"job": found.id} | (yield from job_methods.result(found)))


def sweep_run(job: JobLike, index: int) -> Flow[RunDetail]:
    """One run with its trained parameters. `index` is from a row's `runs`."""
    return RunDetail.model_validate_json((yield Exchange("GET", job_path(job, f"/runs/{index:d}"))).content)


class SweepMethods:
    submit_sweep = Method(submit_sweep)
    sweep = Method(sweep)
    sweep_result = Method(sweep_result)
    sweep_run = Method(sweep_run)
