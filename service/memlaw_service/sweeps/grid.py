"""What a request asks for, once its preset and the defaults are filled in."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

import numpy as np
from pydantic import TypeAdapter

from memlaw import InputError, as_law
from memlaw.series.aligned import Aligned
from memlaw.series.splits import random_part
from memlaw_client.contract.laws import Law
from memlaw_client.contract.series import Fitting, Timed
from memlaw_client.contract.sweeps import (
    MOST_RUNS,
    MOST_TARGETS,
    MOST_VALUES,
    Grid,
    Inputs,
    Model,
    Protocol,
    Start,
    SweepRequest,
    Target,
)
from memlaw_service.operations.requests import fitting_of, refuse_given, series_of
from memlaw_service.sweeps.presets import DEFAULTS, PRESETS, TARGETS
from memlaw_service.sweeps.stack import ATTENTION_WIDTH, PROTOCOL_VERSION, StoredSeries, forecast_of

_LONGEST_NAME = 100
_SPLITS = ("train", "validation", "test")
_SHARED_FIELDS = ("lead", "predict", "context", "batch", *_SPLITS, "validate_every", "precision")

# What each name of a start means for a model. One that has none of the names asked for starts at random.
_STARTS: dict[Model, dict[Start, list[Start]]] = {
    "ssm": {"random": ["random"], "designed": ["designed"]},
    "gated": {"random": ["random"]},
    "attention": {"random": ["random"]},
    "complex": {"random": ["s4d", "lru"], "s4d": ["s4d"], "lru": ["lru"], "designed": ["designed"]},
}

# Squares of squared errors, which Adam keeps, must fit single precision.
_VARIANCES = (1e-12, 1e12)


class Key(NamedTuple):
    """What sets one configuration apart. `law` is an index into the sweep's laws."""

    model: Model
    law: int
    width: int
    contraction: float | None
    start: Start


@dataclass
class Sweep:
    """`wanted` holds the seeds that each name of a configuration's target asks for, in the order of the rows."""

    protocols: dict[Model, Protocol]
    laws: list[Law] = field(default_factory=list)
    wanted: dict[Key, dict[str, list[int]]] = field(default_factory=dict)
    series: StoredSeries | None = None

    def inputs_of(self, key: Key) -> Inputs:
        is_white = getattr(self.laws[key.law], "input", None) == "innovations"
        return "series" if self.series else "white" if is_white else "process"


def seeds_of(names: dict[str, list[int]]) -> list[int]:
    return list(dict.fromkeys(itertools.chain.from_iterable(names.values())))


def resolve(request: SweepRequest) -> Sweep:
    if not request.model_dump(exclude_unset=True, exclude_none=True):
        raise InputError("missing_field", "preset", "The sweep is empty.", "Give a preset, or a grid of your own.")
    preset = PRESETS[request.preset] if request.preset else SweepRequest()
    sweep = Sweep({model: _protocol(model, [request, preset, DEFAULTS]) for model in get_args(Model)})
    targets, runs = _Targets(sweep), 0
    if request.series is None:
        refuse_given(request, [*Timed.model_fields, *Fitting.model_fields], "It is about a series, and there is none.")
    elif any(grid.targets for grid in [request, *(request.parts or [])]):
        raise InputError("conflicting_fields", "targets", "The sweep has a series too.", "Give one or the other.")
    else:
        _fit_series(sweep, request)
    for number, part in enumerate(request.parts or preset.parts or [Grid()]):
        layers = [part, request, preset, DEFAULTS] if request.parts else [request, part, preset, DEFAULTS]
        path = f"parts[{number}].targets" if request.parts and part.targets else "targets"
        given = [] if sweep.series else _first("targets", layers)
        named = [targets.add(each, f"{path}[{index}]") for index, each in enumerate(given)] or [("series", 0)]
        for name, key in _configurations(layers, named):
            names = sweep.wanted.setdefault(key, {})
            runs -= len(seeds_of(names))
            names[name] = list(dict.fromkeys([*names.get(name, []), *_first("seeds", layers)]))
            if (runs := runs + len(seeds_of(names))) > MOST_RUNS:
                cause = f"The sweep has more than {MOST_RUNS:,} runs."
                raise InputError("sweep_too_large", "seeds", cause, "Give a smaller grid, or split it into several.")
    for start in {each for grid in [request, *(request.parts or [])] for each in grid.starts or []}:
        if not any(start in _STARTS[key.model] for key in sweep.wanted):
            owners = " or ".join(model for model, starts in _STARTS.items() if start in starts)
            cause = f"None of these models has the {start} start."
            raise InputError("not_applicable", "starts", cause, f"Add {owners} to the models.")
    # Runs stack only with their own model. The sort keeps the order within each.
    models = list(dict.fromkeys(key.model for key in sweep.wanted))
    sweep.wanted = dict(sorted(sweep.wanted.items(), key=lambda item: models.index(item[0].model)))
    return sweep


def _fit_series(sweep: Sweep, request: SweepRequest) -> None:
    """The protocols then hold the numbers of windows that the series has."""
    protocol, series = sweep.protocols["ssm"], Aligned.of(series_of(request))
    if len(series.values) > MOST_VALUES:
        cause = f"With its absent rows it has {len(series.values):,} steps."
        raise InputError("sweep_too_large", "series", cause, f"Give at most {MOST_VALUES:,}.")
    most = [getattr(protocol, name) for name in _SPLITS]
    law, values, cuts = random_part(series, most, fitting_of(request))
    sweep.laws.append(TypeAdapter(Law).validate_python(law.to_dict()))
    sweep.series = StoredSeries(values=np.where(np.isnan(values), np.array(None), values).tolist(), cuts=cuts)
    splits = sweep.series.splits(sweep.laws[0], protocol)
    counts = {name: len(splits.origins(part, most[part])) for part, name in enumerate(_SPLITS)}
    # A law that doubles cannot forecast from is refused here, and not in a worker.
    forecast_of(sweep.laws[0], protocol)
    sweep.protocols = {
        model: each.model_copy(update=counts | {"diagnostic": None}) for model, each in sweep.protocols.items()
    }


def _first(name: str, layers: Sequence[object]) -> Any:
    return next(value for layer in layers if (value := getattr(layer, name, None)) is not None)


def _protocol(model: Model, layers: list[SweepRequest]) -> Protocol:
    return Protocol(
        version=PROTOCOL_VERSION,
        steps=_first(model, [layer.steps for layer in layers]),
        rate=_first(model, [layer.rate for layer in layers]),
        budgets=layers[0].budgets if model in ("ssm", "gated") else None,
        diagnostic=_first("diagnostic", layers) if model in ("gated", "attention") else None,
        **{name: _first(name, layers) for name in _SHARED_FIELDS},
    )


def _configurations(layers: list[Grid], targets: list[tuple[str, int]]) -> Iterator[tuple[str, Key]]:
    def axis(name: str) -> list[Any]:
        return list(dict.fromkeys(_first(name, layers)))

    for model, (name, law) in itertools.product(axis("models"), dict.fromkeys(targets)):
        own = _STARTS[model]
        starts = dict.fromkeys(each for start in axis("starts") for each in own.get(start, [])) or own["random"]
        widths = [ATTENTION_WIDTH] if model == "attention" else axis("widths")
        contractions = axis("contractions") if model in ("ssm", "gated") else [None]
        if model == "complex" and any(width % 2 for width in widths):
            cause = "Each mode of the complex model takes two states."
            raise InputError("out_of_range", "widths", cause, "Give even widths, or put the odd ones in another part.")
        for width, contraction, start in itertools.product(widths, contractions, starts):
            yield name, Key(model, law, width, contraction, start)


class _Targets:
    """Gives equal laws one index, and makes sure that a name means one law."""

    def __init__(self, sweep: Sweep) -> None:
        self._laws, self._protocol = sweep.laws, sweep.protocols["ssm"]
        self._by_name: dict[str, int] = {}

    def add(self, target: Target, path: str) -> tuple[str, int]:
        if (law := target.law or TARGETS.get(target.name or "")) is None:
            remedy = f"Give a law, or name one of {', '.join(TARGETS)}."
            raise InputError("unknown_target", path, "There is no such target.", remedy)
        if law not in self._laws:
            self._check(law, f"{path}.law")
            self._laws.append(law)
        index = self._laws.index(law)
        name = target.name or _spelled_out(law, index)
        if self._by_name.setdefault(name, index) != index:
            raise InputError("conflicting_fields", f"{path}.name", "Another law has this name.", "Give each its own.")
        if len(self._by_name) > MOST_TARGETS:
            raise InputError("sweep_too_large", path, f"There are over {MOST_TARGETS} targets.", "Split the sweep.")
        return name, index

    def _check(self, law: Law, path: str) -> None:
        as_law(law, path)
        forecast, (least, most) = forecast_of(law, self._protocol), _VARIANCES
        if not least <= forecast.variance <= most:
            cause = f"On inputs of variance 1, its best forecast from a window has the variance {forecast.variance:g}."
            remedy = f"That must be from {least:g} to {most:g}. Change the law's strength, the context or the lead."
            raise InputError("out_of_range", path, cause, remedy)


def _spelled_out(law: Law, index: int) -> str:
    fields = ", ".join(f"{name}={value}" for name, value in law.model_dump(exclude_defaults=True).items())
    name = f"{law.kind}({fields})"
    return name if len(name) <= _LONGEST_NAME else f"{law.kind} {index + 1}"
