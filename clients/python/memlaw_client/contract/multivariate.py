"""multivariate/…"""

from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import ARRAY, WHOLE, Length, Positive, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import FROM_LIBRARY, Algebraic, Coefficients, Exponential, Fractional, Input, Mixture
from memlaw_client.contract.model import LONGEST_SERIES
from memlaw_client.contract.series import Diagnostic, Seed

MOST_SERIES = 64
MOST_SIZES = 16
LONGEST_NAME = 200
LONGEST_HORIZON = 1000

Vector = Annotated[list[float], at_most(MOST_SERIES, least=1), ARRAY]
Matrix = Annotated[list[Vector], at_most(MOST_SERIES, least=1), ARRAY]
Panel = Annotated[list[Annotated[list[float | None], at_most(MOST_SERIES)]], at_most(LONGEST_SERIES)]
Head = Annotated[Algebraic | Fractional | Mixture | Exponential | Coefficients, Field(discriminator="kind")]
HeadShape = Literal["free", "exponential"]

_Names = Annotated[list[Annotated[str, Field(max_length=LONGEST_NAME)]], at_most(MOST_SERIES), ARRAY]
_PerHead = Annotated[list[Matrix], at_most(64, least=1), ARRAY]
_Heads = Annotated[list[Annotated[Head, FROM_LIBRARY]], at_most(64, least=1), ARRAY]
_Count = Annotated[int, Field(ge=1, le=64), WHOLE]
_Counts = Annotated[list[_Count], at_most(MOST_SIZES, least=1), one_or_many(_Count)]
_Large = Annotated[int, Field(ge=1, le=10**6), WHOLE]


class _Memory(Request):
    variance: Positive | None = None
    """Of each series' innovations, if they are uncorrelated. The default is 1."""
    covariance: Matrix | None = None
    """Of the innovations, in place of `variance`."""
    input: Input = "observations"
    """What the memory reads: the series, whose autoregression must then be stable, or white noise."""
    names: _Names | None = None
    """Of the series. A forecast refuses columns that come in another order."""


class MatrixCoefficients(_Memory):
    """The matrices A_1, A_2, …, where A_j[i][k] weighs series k at lag j in the forecast of series i."""

    kind: Literal["coefficients"] = "coefficients"
    values: Annotated[list[Matrix], at_most(2048, least=1), ARRAY]


class SharedHeads(_Memory):
    """A_j = Σ_q k_q(j)·B_q. The heads k_q are `rates` or `heads`. B_q are `matrices`, or cores between two bases."""

    kind: Literal["shared_heads"] = "shared_heads"
    rates: Vector | None = None
    """The heads exp(−rate·(j − 1))."""
    heads: _Heads | None = None
    """The kernels of scalar laws."""
    matrices: _PerHead | None = None
    output_basis: Matrix | None = None
    cores: _PerHead | None = None
    """B_q = output_basis·cores[q]·input_basisᵀ."""
    input_basis: Matrix | None = None


MatrixMemory = Annotated[MatrixCoefficients | SharedHeads, Field(discriminator="kind")]


class MemoryRequest(Request):
    memory: MatrixMemory
    """A matrix memory."""


class MatrixRiskRequest(MemoryRequest):
    candidate: MatrixMemory | None = None
    """The memory to predict with. The default predicts zero."""


class MatrixRiskReply(Reply):
    risk: Quantity
    """What the candidate adds to the mean squared error, summed over the series."""
    lower: float
    """spectrum_min times squared_error."""
    upper: float
    """spectrum_max times squared_error."""
    squared_error: Quantity
    """Of the coefficients, summed over lags and entries."""
    spectrum_min: float
    spectrum_max: float


class MatrixStabilityReply(Reply):
    stable: bool
    cause: str | None = None
    transfer_norm: float
    """ρ of Lem. 35. A value below 1 proves stability, but is not needed for it."""
    spectrum_min: float | None = None
    spectrum_max: float | None = None
    lemma_min: float | None = None
    """What ρ alone says of spectrum_min."""
    lemma_max: float | None = None


class MatrixKlRequest(MemoryRequest):
    reference: MatrixMemory | None = None
    """The default is white noise with the memory's covariance."""
    length: Annotated[list[Length], at_most(MOST_SIZES, least=1), one_or_many(Length)] | None = None
    """The length of the trajectory. Without it there is only the rate."""


class MatrixKlRow(Reply):
    length: int
    kl: Quantity
    """Between the stationary trajectories, in nats."""
    conditional_kl: Quantity
    """The same given the infinite past."""
    scale: Quantity
    """length times squared_error. With equal innovations, Lem. 35 bounds kl by an unspecified multiple of it."""


class MatrixKlReply(Reply):
    rows: list[MatrixKlRow]
    rate: Quantity
    """The divergence of one step."""
    squared_error: Quantity


class ClassesRequest(Request):
    dimension: _Large
    """The number of series."""
    heads: _Large
    """The number of heads."""
    width: _Large
    """The rank of each head's matrix."""
    length: Length
    """The number of observations."""
    head_parameters: Annotated[int, Field(ge=0, le=10**6), WHOLE] = 0
    """Learned for each head: 0 for fixed heads, and 1 for a learned decay."""
    variance: Positive = 1.0
    """Of each series' innovations."""
    envelope: Annotated[float, Field(gt=0, le=1e12)] = 1.0
    """Λ of (88). It is about 1 for quickly decaying heads, and at most (1 + ρ)·√context."""
    context: Annotated[int, Field(ge=0, le=10**15), WHOLE] = 0
    """The first observations, which serve only as the past of the others. It must be below `length`."""


class ClassRow(Reply):
    name: str
    parameters: int
    risk: float
    """parameters·variance/length, the excess risk of an efficient fit to a long series."""
    lower_scale: float
    """No estimator beats a multiple of this. The paper gives none of the scales' constants."""
    lower_threshold_scale: float
    """That holds for lengths past a multiple of this."""
    upper_threshold_scale: float
    """Least squares reaches a multiple of risk once length − context passes a multiple of this."""
    subspace_lower_scale: float
    """Learning one shared subspace alone costs a multiple of this (Thm. 37). It is 0 at full width."""
    subspace_threshold_scale: float
    """That holds for lengths past a multiple of this."""
    exponential_parameters: int
    """The number of parameters if each head is one learned decay (Prop. 41)."""
    exponential_upper_scale: float
    """Least squares on such heads reaches a multiple of this (Cor. 42), past a multiple of that many observations."""
    exponential_threshold_scale: float
    """lower_scale binds such heads too, for lengths past a multiple of this (Prop. 43)."""


class ClassesReply(Reply):
    rows: list[ClassRow]


class SizeRequest(MemoryRequest):
    heads: _Counts | None = None
    """The numbers of heads to try."""
    width: _Counts | None = None
    """The widths of the shared subspaces. The default is the number of series."""
    tolerance: Positive | None = None
    """Search for a size whose risk is at most this, in place of heads and width."""
    shape: HeadShape = "free"
    """The heads to fit: any sequences, or one decay each."""


class SizeRow(Reply):
    heads: int
    width: int
    parameters: int
    risk: Quantity
    """Of a fitted model of this size."""
    floor: float
    """No model of this size does better. It is the largest of the next four."""
    heads_floor: float
    output_floor: float
    input_floor: float
    prediction_floor: float
    converged: bool
    """False if the search stopped short, so that a model of this size may have a lower risk."""


class SingularValues(Reply):
    """Of the coefficient tensor's unfoldings, up to the first 64."""

    lags: list[float]
    outputs: list[float]
    inputs: list[float]


class SizeReply(Reply):
    rows: list[SizeRow]
    heads_lower: int | None = None
    """Fewer heads cannot meet the tolerance."""
    width_lower: int | None = None
    """Nor can a narrower subspace."""
    spectrum_min: float
    """The factor between an unfolding's tail and its floor."""
    singular_values: SingularValues
    model: MatrixMemory | None = None
    """The last row's."""


class MatrixSimulateRequest(MemoryRequest):
    length: Annotated[int, Field(ge=1, le=LONGEST_SERIES), WHOLE]
    """The number of rows."""
    seed: Seed = None


class MatrixSimulateReply(Reply):
    series: list[list[float]]
    seed: int


class FitRequest(Request):
    series: Panel
    """A row for each time, oldest first, with a value for each series."""
    names: _Names | None = None
    """Of the series."""
    rates: Vector | None = None
    """Fixed heads exp(−rate·(j − 1))."""
    heads: _Heads | None = None
    """Fixed heads, as a list of scalar laws."""
    learn: Annotated[int, Field(ge=1, le=12), WHOLE] | None = None
    """The number of exponential heads to learn. By default BIC chooses it."""
    width: _Count | None = None
    """Of the subspaces that all heads read and write. The default is unrestricted matrices."""


class Conditioning(Reply):
    temporal: Quantity
    """The condition number of the unit heads' Gram matrix."""
    raw: Quantity
    """That of their regressors."""
    whitened: Quantity
    """The same with orthonormal heads. This is what the fit depends on."""
    leverage: float
    """The peak over frequency of the orthonormal heads' summed power."""
    largest_cosine: float
    """Between two heads."""


class FitReply(Reply):
    memory: SharedHeads
    mean: list[float]
    length: int
    parameters: int
    estimation_risk: float
    """parameters·σ²/length, with the mean variance of the innovations."""
    conditioning: Conditioning
    diagnostics: list[Diagnostic]


class MatrixForecastRequest(MemoryRequest):
    series: Panel
    """A row for each time, oldest first, with a value for each series."""
    names: _Names | None = None
    """Of the series."""
    horizon: Annotated[int, Field(ge=1, le=LONGEST_HORIZON), WHOLE] = 1
    """The number of steps ahead."""
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    """The chance that an interval holds its value."""
    mean: Vector | None = None
    """Of each series. The default is that of the sample."""


class MatrixForecastRow(Reply):
    step: int
    mean: list[float]
    standard_error: list[float]
    lower: list[float]
    upper: list[float]


class MatrixForecastReply(Reply):
    rows: list[MatrixForecastRow]
    level: float
