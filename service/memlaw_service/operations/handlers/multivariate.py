"""multivariate/…"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from memlaw import InputError, multivariate
from memlaw.numerics.parts import parts
from memlaw_client.contract import multivariate as wire
from memlaw_service.operations.convert import filled, seed_or_fresh
from memlaw_service.operations.cost import NUMBER_BYTES, Cost, Fields, count, fields_of, items, sizes_in
from memlaw_service.operations.handler import SERIES, handles
from memlaw_service.operations.handlers.series import MOST_SIMULATED
from memlaw_service.operations.matrix_convert import from_memory, spelled, to_heads, to_memory
from memlaw_service.operations.requests import one_of

_MOST_SIZES = 64
_MEMORY = {"kind": "shared_heads", "rates": [0.1], "matrices": [[[0.05, 0.03], [0, 0.06]]]}
_PANEL = [SERIES[start : start + 2] for start in range(0, 60, 2)]


def _dimension(fields: Fields) -> int:
    memory = fields_of(fields, "memory")
    for source, name in [(fields, "series"), (memory, "values"), (memory, "matrices")]:
        if isinstance(matrix := source.get(name), list) and matrix and isinstance(matrix[0], list):
            return min(len(matrix[0]), wire.MOST_SERIES)
    return count("output_basis", most=wire.MOST_SERIES)(memory)


def _for_each_series(name: str) -> Callable[[Fields], int]:
    return lambda fields: count(name, "dimension", most=MOST_SIMULATED)({**fields, "dimension": _dimension(fields)})


def _model_numbers(heads: float, width: float, size: int) -> float:
    """Its matrices, or else their two bases and their cores."""
    return heads * size**2 if width >= size else (2 * size + heads * width) * width


def _widest(fields: Fields) -> float:
    return max(sizes_in(fields, "width", wire.MOST_SERIES), default=wire.MOST_SERIES)


_SPECTRAL = Cost(4e-3, 170, effort=lambda fields: 1 + _dimension(fields) ** 2 / 50)


def _ends(name: str, ends: tuple[float, float] | None) -> dict[str, Any]:
    return {f"{name}_min": ends[0], f"{name}_max": ends[1]} if ends else {}


@handles("multivariate/risk", _SPECTRAL, memory=_MEMORY)
def _risk(request: wire.MatrixRiskRequest) -> wire.MatrixRiskReply:
    candidate = to_memory(request.candidate, "candidate") if request.candidate else None
    found = multivariate.excess_risk(to_memory(request.memory), candidate)
    return filled(wire.MatrixRiskReply, found, **_ends("spectrum", found.spectrum_range))


@handles("multivariate/stability", _SPECTRAL, memory=_MEMORY)
def _stability(request: wire.MemoryRequest) -> wire.MatrixStabilityReply:
    found = multivariate.stability(to_memory(request.memory))
    ends = _ends("spectrum", found.spectrum_range) | _ends("lemma", found.lemma_range)
    return filled(wire.MatrixStabilityReply, found, stable=found.instability is None, cause=found.instability, **ends)


@handles(
    "multivariate/kl", replace(_SPECTRAL, reply=110, units=items("length"), fixed=70), memory=_MEMORY, length=[1000]
)
def _kl(request: wire.MatrixKlRequest) -> wire.MatrixKlReply:
    reference = to_memory(request.reference, "reference") if request.reference else None
    found = multivariate.kl_divergence(to_memory(request.memory), reference, lengths := request.length or [])
    blocks = [
        filled(wire.MatrixKlRow, length=length, kl=kl, conditional_kl=conditional, scale=scale)
        for length, kl, conditional, scale in zip(
            lengths, found.values, found.conditional_values, found.scales, strict=True
        )
    ]
    return filled(wire.MatrixKlReply, found, rows=blocks)


@handles("multivariate/classes", Cost(5e-5, 1000), dimension=20, heads=4, width=3, length=20_000)
def _classes(request: wire.ClassesRequest) -> wire.ClassesReply:
    return filled(wire.ClassesReply, rows=multivariate.model_classes(**vars(request)))


def _sizing_numbers(fields: Fields) -> float:
    """The last model with its heads, and three lists of singular values."""
    heads, size = max(sizes_in(fields, "heads", 64), default=4), _dimension(fields)
    a_head = 2 if fields.get("shape") == "exponential" else 40
    return _model_numbers(heads, _widest(fields), size) + a_head * heads + 3 * size


_SIZE = Cost(
    0.1, 260, items("heads", "width"), numbers=_sizing_numbers, effort=lambda fields: 1 + _dimension(fields) ** 2 / 300
)


@handles("multivariate/size", _SIZE, memory=_MEMORY, heads=[1], width=[1])
def _size(request: wire.SizeRequest) -> wire.SizeReply:
    one_of(request, "heads", "tolerance")
    one_of(request, "tolerance", "width", required=False)
    memory = to_memory(request.memory)
    pairs = [(heads, width) for heads in request.heads or [] for width in request.width or [memory.dimension]]
    if len(pairs) > _MOST_SIZES:
        raise InputError("too_long", "width", f"That makes {len(pairs)} sizes.", f"Ask for at most {_MOST_SIZES}.")
    sizing = multivariate.Sizing(memory, request.shape)
    fitted = {pair: sizing.at(*pair) for pair in parts(sorted(set(pairs)))}
    sizes = sizing.meeting(request.tolerance) if request.tolerance else [fitted[pair] for pair in pairs]
    heads_lower, width_lower = sizing.least(request.tolerance) if request.tolerance else (None, None)
    lags, outputs, inputs = (each[:64].tolist() for each in sizing.singular_values)
    last = sizes[-1]
    heads, factors = spelled(last.model.heads), last.factors if last.width < memory.dimension else None
    return wire.SizeReply(
        rows=[filled(wire.SizeRow, each) for each in sizes],
        heads_lower=heads_lower,
        width_lower=width_lower,
        spectrum_min=sizing.spectrum.range[0],
        singular_values=wire.SingularValues(lags=lags, outputs=outputs, inputs=inputs),
        model=from_memory(last.model, heads, factors) if heads else None,
    )


@handles(
    "multivariate/simulate", Cost(3e-7, NUMBER_BYTES, _for_each_series("length")), memory=_MEMORY, length=10, seed=1
)
def _simulate(request: wire.MatrixSimulateRequest) -> wire.MatrixSimulateReply:
    memory, seed = to_memory(request.memory), seed_or_fresh(request.seed)
    if request.length > (most := MOST_SIMULATED // memory.dimension):
        cause = f"That makes {request.length * memory.dimension:,} values."
        raise InputError("out_of_range", "length", cause, f"Ask for at most {most:,} rows.")
    values = multivariate.simulate(memory, request.length, seed=seed)
    return wire.MatrixSimulateReply.model_construct(series=values.tolist(), seed=seed)


def _fit_numbers(fields: Fields) -> float:
    """The model, the covariance and the mean."""
    heads, size = max(count(name, most=64)(fields) for name in ("rates", "heads", "learn")), _dimension(fields)
    return _model_numbers(heads, _widest(fields), size) + size * (size + 1)


@handles("multivariate/fit", Cost(5e-3, 0, _dimension, fixed=600, numbers=_fit_numbers), series=_PANEL, rates=[0.5])
def _fit(request: wire.FitRequest) -> wire.FitReply:
    is_fixed = one_of(request, "rates", "heads", "learn", required=False) in ("rates", "heads")
    series: Any = request.series
    found = multivariate.fit(series, to_heads(request) if is_fixed else request.learn, request.width)
    heads = {"rates": request.rates, "heads": request.heads} if is_fixed else spelled(found.memory.heads)
    memory = from_memory(found.memory, (heads or {}) | {"names": request.names}, found.factors)
    return filled(wire.FitReply, found, memory=memory)


@handles(
    "multivariate/forecast",
    Cost(1e-5, 90, _for_each_series("horizon"), fixed=100),
    memory=_MEMORY,
    series=_PANEL,
    horizon=2,
)
def _forecast(request: wire.MatrixForecastRequest) -> wire.MatrixForecastReply:
    series: Any = request.series
    own = request.memory.names or []
    for name, expected in zip(request.names or [], own, strict=False):
        if name != expected and name in own:
            cause = f"'{name[:40]}' stands where the memory has '{expected[:40]}'."
            raise InputError("shape_mismatch", "names", cause, "Give the series in the memory's order.")
    found = multivariate.forecast(to_memory(request.memory), series, request.horizon, request.mean)
    columns = found.means, found.standard_errors, *found.interval(request.level)
    steps = [
        filled(wire.MatrixForecastRow, step=step, mean=mean, standard_error=error, lower=lower, upper=upper)
        for step, (mean, error, lower, upper) in enumerate(zip(*columns, strict=True), start=1)
    ]
    return wire.MatrixForecastReply(rows=steps, level=request.level)
