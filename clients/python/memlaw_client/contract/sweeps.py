"""Training sweeps (Sec. 7 and App. G)."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from memlaw_client.contract.base import ARRAY, WHOLE, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import FROM_LIBRARY, Law
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.series import Fitting, Timed

SWEEPS = "sweeps"
MOST_RUNS = 5_000
MOST_TARGETS = 64
MOST_VALUES = 200_000

Model = Literal["ssm", "gated", "attention", "complex"]
Preset = Literal["paper", "quick"]
Start = Literal["random", "designed", "s4d", "lru"]
Forecast = Literal["value", "mean"]
Inputs = Literal["white", "process", "series"]
Precision = Literal["float32", "float64"]

_Width = Annotated[int, Field(ge=1, le=1024), WHOLE]
_Contraction = Annotated[float, Field(gt=0, lt=1)]
_Seed = Annotated[int, Field(ge=0, lt=2**32), WHOLE]
_Steps = Annotated[int, Field(ge=0, le=1_000_000), WHOLE]
_Rate = Annotated[float, Field(gt=0, le=1e30)]
_Windows = Annotated[int, Field(ge=2, le=1_000_000), WHOLE]
_Budget = Annotated[float, Field(ge=1e-3, le=1e3)]


class Target(Request):
    name: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    """Any text, for the rows. The default spells the law out."""
    law: Annotated[Law, FROM_LIBRARY] | None = None
    """Windows are drawn from the input that it reads. Leave it out to name one of the paper's targets."""


def _as_target(value: Any) -> Any:
    if isinstance(value, str):
        return {"name": value}
    return {"law": value} if isinstance(value, dict) and "kind" in value else value


_Target = Annotated[Target, BeforeValidator(_as_target, json_schema_input_type=Target | Law | str)]


class Grid(Request):
    """Every combination is a row. The complex model has no contraction, and attention has one size too."""

    models: Annotated[list[Model], at_most(4, least=1), one_or_many(Model)] | None = None
    """The default is ssm and gated."""
    targets: Annotated[list[_Target], at_most(MOST_TARGETS, least=1), one_or_many(_Target)] | None = None
    """Each is a law, a name with a law, or one of algebraic (the default), matched and slower."""
    widths: Annotated[list[_Width], at_most(256, least=1), one_or_many(_Width), ARRAY] | None = None
    """Numbers of real states. A complex mode takes two. The default is 16."""
    contractions: Annotated[list[_Contraction], at_most(256, least=1), one_or_many(_Contraction), ARRAY] | None = None
    """Caps ρ on the decay of the state. The default is 0.8."""
    starts: Annotated[list[Start], at_most(4, least=1), one_or_many(Start)] | None = None
    """random (the default), or designed: at the best kernel of a linear model. For complex, random is s4d and lru."""
    seeds: Annotated[list[_Seed], at_most(64, least=1), ARRAY] | None = None
    """Each sets one run's start and batches. The default is 0, 1 and 2."""


class Budgets(Request):
    """Caps on the ℓ² norms of the recurrent models' weights, whatever their width (G.2)."""

    input: _Budget = 2.0
    """On the ssm's B."""
    readout: _Budget = 2.0
    """On C."""
    gate: _Budget = 2.0
    """On the gate's weights a."""
    value: _Budget = 2.0
    """On the gated cell's V."""
    scale: _Budget = 4.0
    """The gated cell injects scale·tanh(z/scale)."""


class Steps(Request):
    ssm: _Steps | None = None
    gated: _Steps | None = None
    attention: _Steps | None = None
    complex: _Steps | None = None


class Rates(Request):
    ssm: _Rate | None = None
    gated: _Rate | None = None
    attention: _Rate | None = None
    complex: _Rate | None = None


def _for_each_model(value: Any) -> Any:
    return dict.fromkeys(get_args(Model), value) if isinstance(value, int | float) else value


def _none_by_name(value: Any) -> Any:
    return None if value == "none" else value


class SweepRequest(Fitting, Timed, Grid):
    """What is left out comes from the preset, or else from the paper's protocol."""

    preset: Preset | None = Field(default=None, examples=["quick"])
    """paper is the 191 runs of App. G, and quick takes seconds. Other fields override a preset's."""
    parts: Annotated[list[Grid], at_most(32, least=1)] | None = None
    """Several grids in one sweep. The grid fields beside `parts` are their defaults."""
    series: Annotated[list[float | None], at_most(MOST_VALUES), ARRAY] | None = None
    """In place of targets, with null for a missing value. It is split by time as train:validation:test."""
    lead: Annotated[int, Field(ge=1, le=10_000), WHOLE] | None = None
    """How many steps ahead to forecast. The default is 1."""
    predict: Forecast | None = None
    """The value at that lead (the default), or the mean of the values up to it."""
    context: Annotated[int, Field(ge=2, le=4096), WHOLE] | None = None
    """The length of a window. The paper's is 64."""
    steps: Annotated[Steps, BeforeValidator(_for_each_model, json_schema_input_type=Steps | _Steps)] | None = None
    """One number, or one for each model. The paper's are 1,500, 900 and 1,000, and complex takes 1,500."""
    rate: Annotated[Rates, BeforeValidator(_for_each_model, json_schema_input_type=Rates | _Rate)] | None = None
    """Adam's rate: one number, or one for each model. The paper's are 0.03, 0.02 and 0.003; complex has 0.03."""
    batch: Annotated[int, Field(ge=1, le=16_384), WHOLE] | None = None
    """Windows in a step. The paper's is 128."""
    budgets: Annotated[
        Budgets | None, BeforeValidator(_none_by_name, json_schema_input_type=Budgets | Literal["none"] | None)
    ] = Field(default_factory=Budgets)
    """The word none, or null, lifts the caps."""
    train: _Windows | None = None
    """Training windows. The paper has 12,000."""
    validation: _Windows | None = None
    """Windows that select the checkpoint. The paper has 3,000."""
    test: _Windows | None = None
    """Windows that `unexplained` is measured on. The paper has 6,000."""
    diagnostic: _Windows | None = None
    """Windows for a nonlinear model's excess risk and first chaos, where those are sampled. The default is 20,000."""
    validate_every: Annotated[int, Field(ge=1, le=1_000_000), WHOLE] | None = None
    """Steps between checkpoints. The default is 100."""
    precision: Precision | None = None
    """The default is float32."""


class Protocol(Reply):
    """How one model is trained."""

    version: int
    """It changes whenever the same configuration would give another run."""
    context: int
    steps: int
    rate: float
    batch: int
    budgets: Budgets | None
    train: int
    validation: int
    test: int
    diagnostic: int | None
    validate_every: int
    precision: Precision
    lead: int = 1
    predict: Forecast = "value"


class Run(Reply):
    """One seed of a row. Only a trained run has figures."""

    index: int
    """Fetch the parameters from /v1/jobs/{id}/runs/{index}."""
    seed: int
    hash: str
    """SHA-256 of the model, law or series, width, contraction, start, seed and protocol."""
    status: Literal["trained", "diverged", "failed"]
    error: Problem | None = None
    unexplained: float | None = None
    """The error on the test windows, as a fraction of the target's variance."""
    population: float | None = None
    """The same on all Gaussian windows, exactly. A series has none, nor has a model whose figures are sampled."""
    excess_risk: float | None = None
    """The mean squared error above `best_error`, in the units of a plan's tolerance."""
    sampling_error: float | None = None
    """The standard error of that, from the windows that it was measured on. It is 0 if it is exact."""
    slope: float | None = None
    best_step: int | None = None
    """The step whose checkpoint had the least validation error."""
    device: str | None = None


class RunDetail(Run):
    parameters: dict[str, list[Any]] | None = None
    """The checkpoint as nested lists, with the budgets applied."""
    first_chaos: list[float] | None = None
    first_chaos_error: float | None = None
    validation: list[float] | None = None
    """The validation error at step 0, at each multiple of `validate_every`, and at the last step."""


class OverSeeds(Reply):
    mean: float | None
    """Over the trained runs. It is null if there is none."""
    standard_error: float | None
    """It needs two trained runs."""
    values: list[float | None]
    """One for each seed, and null where `runs` says why."""


class ExcessRisk(OverSeeds):
    sampling_error: float | None = None
    """That of a run. The seeds share their windows, so it does not average out."""


class Theory(Reply):
    """`floor` and the optimum are fractions of `variance`. From `best_error` on, the units are a tolerance's."""

    inputs: Inputs | None = None
    """What the windows hold: white noise, the law's own process, or a series. Version 1 has null, and white noise."""
    law: Law | None = None
    """The one that was fitted to the training part of a series. The theory is then about this law."""
    variance: float | None = None
    """Of the target, for inputs of variance 1."""
    kernel: list[float] | None = None
    """The weights of the law's best forecast from a window, from lag 1 on. For a law, that forecast is the target."""
    gain: float | None = None
    """M·K: the budgets keep lag j's coefficient within gain·contraction^(j−1). It is null if nothing does."""
    floor: float | None = None
    """The least error that this envelope allows on lags 2 to the context (Thm. 6)."""
    optimum: Quantity | None = None
    """The error of the best ssm found for this width, contraction and budgets."""
    optimum_lower: float | None = None
    """No such ssm does better."""
    best_error: float | None = None
    """The mean squared error of the best forecast from the whole past. For a series, the law's on the test windows."""
    gap: Quantity | None = None
    """The excess risk of the best forecast from a window."""
    lower: float | None = None
    """No model of this kind and width has less excess risk on this window. Nothing bounds the errors on a series."""
    upper: float | None = None
    """The excess risk of the best linear recurrence found with so many states, on this window and without caps."""
    best_in_class: float | None = None
    """That of the best one found among this row's own models, for complex and for an ssm with budgets."""


class Configuration(Reply):
    model: Model
    target: str
    width: int
    contraction: float | None
    start: Start


class SweepRow(Theory, Configuration):
    seeds: list[int]
    unexplained: OverSeeds
    population: OverSeeds | None
    excess_risk: ExcessRisk | None = None
    verdict: str | None = None
    """A sentence on whether training agrees with the plan."""
    slope: float | None
    """Of log |first_chaos| on log lag, over lags 3 to 30."""
    first_chaos: list[float] | None
    """The weights of the linear forecast nearest to the model, from lag 1 on, averaged over the trained runs."""
    first_chaos_error: float | None
    """The largest standard error of a coefficient, from sampling. It is 0 where they are exact."""
    runs: list[Run]
    protocol: Protocol


class SweepReply(Reply):
    rows: list[SweepRow]
    next_cursor: str | None = None
