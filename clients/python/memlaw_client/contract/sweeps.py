"""Training sweeps (Sec. 7 and App. G)."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from memlaw_client.contract.base import ARRAY, WHOLE, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import FROM_LIBRARY, Law
from memlaw_client.contract.problem import Problem

SWEEPS = "sweeps"
MOST_RUNS = 5_000
MOST_TARGETS = 64

Model = Literal["ssm", "gated", "attention"]
Preset = Literal["paper", "quick"]
Start = Literal["random", "designed"]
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
    """Its kernel, cut at the context, is applied to white noise. Leave it out to name one of the paper's targets."""


def _as_target(value: Any) -> Any:
    if isinstance(value, str):
        return {"name": value}
    return {"law": value} if isinstance(value, dict) and "kind" in value else value


_Target = Annotated[Target, BeforeValidator(_as_target, json_schema_input_type=Target | Law | str)]


class Grid(Request):
    """Every combination is a row. Attention has one size and no contraction, so it gets one row for each target."""

    models: Annotated[list[Model], at_most(3, least=1), one_or_many(Model)] | None = None
    """The default is ssm and gated."""
    targets: Annotated[list[_Target], at_most(MOST_TARGETS, least=1), one_or_many(_Target)] | None = None
    """Each is a law, a name with a law, or one of algebraic (the default), matched and slower."""
    widths: Annotated[list[_Width], at_most(256, least=1), one_or_many(_Width), ARRAY] | None = None
    """Numbers of recurrent states. The default is 16."""
    contractions: Annotated[list[_Contraction], at_most(256, least=1), one_or_many(_Contraction), ARRAY] | None = None
    """Caps ρ on the decay of the state. The default is 0.8."""
    starts: Annotated[list[Start], at_most(2, least=1), one_or_many(Start)] | None = None
    """How the ssm begins: random (the default), or at the best kernel for its context, contraction and budgets."""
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


class Rates(Request):
    ssm: _Rate | None = None
    gated: _Rate | None = None
    attention: _Rate | None = None


def _for_each_model(value: Any) -> Any:
    return dict.fromkeys(get_args(Model), value) if isinstance(value, int | float) else value


def _none_by_name(value: Any) -> Any:
    return None if value == "none" else value


class SweepRequest(Grid):
    """What is left out comes from the preset, or else from the paper's protocol."""

    preset: Preset | None = Field(default=None, examples=["quick"])
    """paper is the 191 runs of App. G, and quick takes seconds. Other fields override a preset's."""
    parts: Annotated[list[Grid], at_most(32, least=1)] | None = None
    """Several grids in one sweep. The grid fields beside `parts` are their defaults."""
    context: Annotated[int, Field(ge=2, le=4096), WHOLE] | None = None
    """The length of a window. The paper's is 64."""
    steps: Annotated[Steps, BeforeValidator(_for_each_model, json_schema_input_type=Steps | _Steps)] | None = None
    """One number, or one for each model. The paper's are 1,500, 900 and 1,000."""
    rate: Annotated[Rates, BeforeValidator(_for_each_model, json_schema_input_type=Rates | _Rate)] | None = None
    """Adam's learning rate: one number, or one for each model. The paper's are 0.03, 0.02 and 0.003."""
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
    """Windows for attention's first-chaos coefficients. The default is 20,000."""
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


class Run(Reply):
    """One seed of a row. Errors are fractions of the target's variance. Only a trained run has them."""

    index: int
    """Fetch the parameters from /v1/jobs/{id}/runs/{index}."""
    seed: int
    hash: str
    """SHA-256 of the model, law, width, contraction, start, seed and protocol."""
    status: Literal["trained", "diverged", "failed"]
    error: Problem | None = None
    unexplained: float | None = None
    """On the test windows."""
    population: float | None = None
    """The same on all Gaussian windows, exactly. Attention has none."""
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


class Theory(Reply):
    """Errors are fractions of `variance`."""

    variance: float | None = None
    """Of the target, cut at the context."""
    kernel: list[float] | None = None
    """The target's weights, from lag 1 to the context."""
    gain: float | None = None
    """M·K: the budgets keep lag j's coefficient within gain·contraction^(j−1). It is null if nothing does."""
    floor: float | None = None
    """The least error that this envelope allows on lags 2 to the context (Thm. 6)."""
    optimum: Quantity | None = None
    """The error of the best ssm found for this width, contraction and budgets."""
    optimum_lower: float | None = None
    """No such ssm does better."""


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
    slope: float | None
    """Of log |first_chaos| on log lag, over lags 3 to 30."""
    first_chaos: list[float] | None
    """E[output·input] from lag 1 on, averaged over the trained runs."""
    first_chaos_error: float | None
    """The largest standard error of a coefficient, from sampling. It is 0 for the recurrent models, which are exact."""
    runs: list[Run]
    protocol: Protocol


class SweepReply(Reply):
    rows: list[SweepRow]
    next_cursor: str | None = None
