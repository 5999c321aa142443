"""multivariate/…"""

from dataclasses import asdict
from typing import Any

from scipy import special

from memlaw import InputError, multivariate
from memlaw.multivariate.sizing import Size
from memlaw.outcomes import scaled
from memlaw_client.contract import multivariate as wire
from memlaw_client.contract import operations
from memlaw_client.contract.series import Diagnostic
from memlaw_service.operations import matrix_costs as costs
from memlaw_service.operations.convert import quantity, seed_or_fresh
from memlaw_service.operations.handler import Handler, rows
from memlaw_service.operations.matrix_convert import from_memory, one_of, spelled, to_heads, to_memory

_MOST_SIZES = 64


def _ends(name: str, ends: tuple[float, float] | None) -> dict[str, Any]:
    return {f"{name}_min": ends[0], f"{name}_max": ends[1]} if ends else {}


def _risk(request: wire.MatrixRiskRequest) -> wire.MatrixRiskReply:
    candidate = to_memory(request.candidate, "candidate") if request.candidate else None
    found = multivariate.excess_risk(to_memory(request.memory), candidate)
    return wire.MatrixRiskReply(
        risk=quantity(found.risk),
        lower=found.lower,
        upper=found.upper,
        squared_error=quantity(found.squared_error),
        **_ends("spectrum", found.spectrum_range),
    )


def _stability(request: wire.MemoryRequest) -> wire.MatrixStabilityReply:
    found = multivariate.stability(to_memory(request.memory))
    return wire.MatrixStabilityReply(
        stable=found.instability is None,
        cause=found.instability,
        transfer_norm=found.transfer_norm,
        **_ends("spectrum", found.spectrum_range),
        **_ends("lemma", found.lemma_range),
    )


def _kl(request: wire.MatrixKlRequest) -> wire.MatrixKlReply:
    reference = to_memory(request.reference, "reference") if request.reference else None
    found = multivariate.kl_divergence(to_memory(request.memory), reference, lengths := request.length or [])
    return wire.MatrixKlReply(
        rows=[
            wire.MatrixKlRow(
                length=length,
                kl=quantity(value),
                conditional_kl=quantity(scaled(found.rate, length)),
                scale=quantity(scaled(found.squared_error, length)),
            )
            for length, value in zip(lengths, found.values, strict=True)
        ],
        rate=quantity(found.rate),
        squared_error=quantity(found.squared_error),
    )


def _classes(request: wire.ClassesRequest) -> wire.ClassesReply:
    return wire.ClassesReply(
        rows=[wire.ClassRow(**asdict(each)) for each in multivariate.model_classes(**vars(request))]
    )


def _size(request: wire.SizeRequest) -> wire.SizeReply:
    one_of(request, "heads", "tolerance")
    one_of(request, "tolerance", "width", required=False)
    memory = to_memory(request.memory)
    pairs = [(heads, width) for heads in request.heads or [] for width in request.width or [memory.dimension]]
    if len(pairs) > _MOST_SIZES:
        raise InputError("too_long", "width", f"That makes {len(pairs)} sizes.", f"Ask for at most {_MOST_SIZES}.")
    sizing = multivariate.Sizing(memory, request.shape)
    fitted = {pair: sizing.at(*pair) for pair in sorted(set(pairs))}
    sizes = sizing.meeting(request.tolerance) if request.tolerance else [fitted[pair] for pair in pairs]
    heads_lower, width_lower = sizing.least(request.tolerance) if request.tolerance else (None, None)
    lags, outputs, inputs = (each[:64].tolist() for each in sizing.singular_values)
    last = sizes[-1]
    heads, factors = spelled(last.model.heads), last.factors if last.width < memory.dimension else None
    return wire.SizeReply(
        rows=list(map(_size_row, sizes)),
        heads_lower=heads_lower,
        width_lower=width_lower,
        spectrum_min=sizing.spectrum.range[0],
        singular_values=wire.SingularValues(lags=lags, outputs=outputs, inputs=inputs),
        model=from_memory(last.model, heads, factors) if heads else None,
    )


def _size_row(size: Size) -> wire.SizeRow:
    fields = {name: getattr(size, name) for name in wire.SizeRow.model_fields}
    return wire.SizeRow(**fields | {"risk": quantity(size.risk)})


def _simulate(request: wire.MatrixSimulateRequest) -> wire.MatrixSimulateReply:
    memory, seed = to_memory(request.memory), seed_or_fresh(request.seed)
    if request.length > (most := costs.MOST_SIMULATED // memory.dimension):
        cause = f"That makes {request.length * memory.dimension:,} values."
        raise InputError("out_of_range", "length", cause, f"Ask for at most {most:,} rows.")
    values = multivariate.simulate(memory, request.length, seed=seed)
    return wire.MatrixSimulateReply.model_construct(series=values.tolist(), seed=seed)


def _simulate_seconds(request: wire.MatrixSimulateRequest) -> float:
    is_refused = request.length * costs.Extent.of(request.memory).dimension > costs.MOST_SIMULATED
    return costs.path_seconds(request.memory, 0 if is_refused else request.length)


def _fit(request: wire.FitRequest) -> wire.FitReply:
    is_fixed = one_of(request, "rates", "heads", "learn", required=False) in ("rates", "heads")
    series: Any = request.series
    found = multivariate.fit(series, to_heads(request) if is_fixed else request.learn, request.width)
    heads = {"rates": request.rates, "heads": request.heads} if is_fixed else spelled(found.memory.heads)
    condition: dict[str, Any] = {name: quantity(value) for name, value in asdict(found.conditioning).items()}
    return wire.FitReply(
        memory=from_memory(found.memory, (heads or {}) | {"names": request.names}, found.factors),
        mean=found.mean.tolist(),
        length=found.length,
        parameters=found.parameters,
        estimation_risk=found.estimation_risk,
        conditioning=wire.Conditioning(**condition),
        diagnostics=[Diagnostic(code=each.code, message=each.message) for each in found.diagnostics],
    )


def _forecast(request: wire.MatrixForecastRequest) -> wire.MatrixForecastReply:
    series: Any = request.series
    own = request.memory.names or []
    for name, expected in zip(request.names or [], own, strict=False):
        if name != expected and name in own:
            cause = f"'{name[:40]}' stands where the memory has '{expected[:40]}'."
            raise InputError("shape_mismatch", "names", cause, "Give the series in the memory's order.")
    found = multivariate.forecast(to_memory(request.memory), series, request.horizon, request.mean)
    margins = -special.ndtri((1 - request.level) / 2) * found.standard_errors
    columns = (
        each.tolist() for each in (found.means, found.standard_errors, found.means - margins, found.means + margins)
    )
    return wire.MatrixForecastReply(
        rows=[
            wire.MatrixForecastRow(step=step, mean=mean, standard_error=error, lower=lower, upper=upper)
            for step, (mean, error, lower, upper) in enumerate(zip(*columns, strict=True), start=1)
        ],
        level=request.level,
    )


def _forecast_seconds(request: wire.MatrixForecastRequest) -> float:
    return costs.path_seconds(
        request.memory, len(request.series) + request.horizon * costs.Extent.of(request.memory).dimension
    )


HANDLERS = [
    Handler(
        operations.MULTIVARIATE_RISK, _risk, lambda each: costs.spectrum_seconds(each.memory, each.candidate), rows(400)
    ),
    Handler(operations.MULTIVARIATE_STABILITY, _stability, lambda each: costs.spectrum_seconds(each.memory), rows(400)),
    Handler(operations.MULTIVARIATE_KL, _kl, costs.kl_seconds, rows(300, "length")),
    Handler(operations.MULTIVARIATE_CLASSES, _classes, lambda each: 5e-5, rows(1000)),
    Handler(operations.MULTIVARIATE_SIZE, _size, costs.size_seconds, costs.size_bytes),
    Handler(operations.MULTIVARIATE_SIMULATE, _simulate, _simulate_seconds, costs.simulate_bytes),
    Handler(operations.MULTIVARIATE_FIT, _fit, costs.fit_seconds, costs.fit_bytes),
    Handler(operations.MULTIVARIATE_FORECAST, _forecast, _forecast_seconds, costs.forecast_bytes),
]
