"""What a request asks for, once its preset and the defaults are filled in."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from memlaw import InputError
from memlaw_client.contract.laws import Law
from memlaw_client.contract.sweeps import MOST_RUNS, MOST_TARGETS, Grid, Model, Protocol, Start, SweepRequest, Target
from memlaw_service.sweeps.presets import DEFAULTS, PRESETS, TARGETS
from memlaw_service.sweeps.stack import ATTENTION_WIDTH, PROTOCOL_VERSION, kernel_of

_LONGEST_NAME = 100
_SHARED_FIELDS = ("context", "batch", "train", "validation", "test", "validate_every", "precision")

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


def seeds_of(names: dict[str, list[int]]) -> list[int]:
    return list(dict.fromkeys(itertools.chain.from_iterable(names.values())))


def resolve(request: SweepRequest) -> Sweep:
    if not request.model_dump(exclude_unset=True, exclude_none=True):
        raise InputError("missing_field", "preset", "The sweep is empty.", "Give a preset, or a grid of your own.")
    preset = PRESETS[request.preset] if request.preset else SweepRequest()
    sweep = Sweep({model: _protocol(model, [request, preset, DEFAULTS]) for model in get_args(Model)})
    targets, runs = _Targets(sweep), 0
    for number, part in enumerate(request.parts or preset.parts or [Grid()]):
        layers = [part, request, preset, DEFAULTS] if request.parts else [request, part, preset, DEFAULTS]
        path = f"parts[{number}].targets" if request.parts and part.targets else "targets"
        named = [targets.add(each, f"{path}[{index}]") for index, each in enumerate(_first("targets", layers))]
        for name, key in _configurations(layers, named):
            names = sweep.wanted.setdefault(key, {})
            runs -= len(seeds_of(names))
            names[name] = list(dict.fromkeys([*names.get(name, []), *_first("seeds", layers)]))
            if (runs := runs + len(seeds_of(names))) > MOST_RUNS:
                cause = f"The sweep has more than {MOST_RUNS:,} runs."
                raise InputError("sweep_too_large", "seeds", cause, "Give a smaller grid, or split it into several.")
    if any(grid.starts and "designed" in grid.starts for grid in [request, *(request.parts or [])]) and not any(
        key.start == "designed" for key in sweep.wanted
    ):
        raise InputError("not_applicable", "starts", "Only the ssm has a designed start.", "Add ssm to the models.")
    # Runs stack only with their own model. The sort keeps the order within each.
    models = list(dict.fromkeys(key.model for key in sweep.wanted))
    sweep.wanted = dict(sorted(sweep.wanted.items(), key=lambda item: models.index(item[0].model)))
    return sweep


def _first(name: str, layers: Sequence[object]) -> Any:
    return next(value for layer in layers if (value := getattr(layer, name, None)) is not None)


def _protocol(model: Model, layers: list[SweepRequest]) -> Protocol:
    return Protocol(
        version=PROTOCOL_VERSION,
        steps=_first(model, [layer.steps for layer in layers]),
        rate=_first(model, [layer.rate for layer in layers]),
        budgets=None if model == "attention" else layers[0].budgets,
        diagnostic=_first("diagnostic", layers) if model == "attention" else None,
        **{name: _first(name, layers) for name in _SHARED_FIELDS},
    )


def _configurations(layers: list[Grid], targets: list[tuple[str, int]]) -> Iterator[tuple[str, Key]]:
    def axis(name: str) -> list[Any]:
        return list(dict.fromkeys(_first(name, layers)))

    for model, (name, law) in itertools.product(axis("models"), dict.fromkeys(targets)):
        if model == "attention":
            yield name, Key(model, law, ATTENTION_WIDTH, None, "random")
            continue
        starts: list[Start] = axis("starts") if model == "ssm" else ["random"]
        for width, contraction, start in itertools.product(axis("widths"), axis("contractions"), starts):
            yield name, Key(model, law, width, contraction, start)


class _Targets:
    """Gives equal laws one index, and makes sure that a name means one law."""

    def __init__(self, sweep: Sweep) -> None:
        self._laws, self._context = sweep.laws, sweep.protocols["ssm"].context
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
        kernel, (least, most) = kernel_of(law, self._context, path), _VARIANCES
        if not least <= (variance := kernel @ kernel) <= most:
            cause = f"Its squared coefficients add up to {variance:g} over the {self._context:,} lags of the context."
            raise InputError("out_of_range", path, cause, f"Scale it to between {least:g} and {most:g}.")


def _spelled_out(law: Law, index: int) -> str:
    fields = ", ".join(f"{name}={value}" for name, value in law.model_dump(exclude_defaults=True).items())
    name = f"{law.kind}({fields})"
    return name if len(name) <= _LONGEST_NAME else f"{law.kind} {index + 1}"
