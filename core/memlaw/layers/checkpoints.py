"""The recurrent layers among a model's tensors, found by the names that the reference implementations give them."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from memlaw.errors import InputError
from memlaw.layers.tensors import Source, Tensors, opened
from memlaw.printing import Result

Layer = dict[str, Any]

# Each of these sets a timescale in some layer. One that no layer below accounts for is reported.
_TIMESCALES = re.compile(
    r"A(_\w+)?_logs?|(log|inv)_[Aw]_real|A_(real|imag)|(log|inv)_dt|dt_bias|dt_proj[._]bias|(nu|theta|params)_log"
    r"|Lambda_re|log_step|recurrent_param|time_decay"
)
_OWN_NAME = re.compile(r"(?:^|[./])((?:dt_proj\.)?[^./]*)$")
_DELTA_RULE = re.compile(r"([qkb]_proj|in_proj_(ba?|qkvz?))\b")


class Checkpoint(Result, eq=False):
    """The timescales in a model's tensors, as `read_checkpoint` gives them.

    Attributes
    ----------
    layers : dict
        For each layer's name, its `kind` and its arrays. The SDK's `audit` takes this as `layers`.
    skipped : dict
        For each layer that has timescales which were not read, the reason.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.read_checkpoint({"a.nu_log": [-3.0], "a.theta_log": [0.0], "b.nu_log": [-2.0]})
    >>> found.layers["a"]["kind"], found.skipped
    ('lru', {'b': 'It has no theta_log.'})
    """

    layers: dict[str, Layer]
    skipped: dict[str, str]


def read_checkpoint(checkpoint: Source) -> Checkpoint:
    """Reads the timescales of the Mamba, Mamba-2, S4D and LRU layers of a model.

    It reads only the few tensors that set them, and never unpickles.

    Parameters
    ----------
    checkpoint : path or dict
        A safetensors file, a folder of them, or a state dict of arrays or tensors.

    Returns
    -------
    Checkpoint

    Raises
    ------
    InputError
        If the files are not safetensors, or hold no such layer.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.read_checkpoint({f"{n}.{name}": [0.0, 1.0] for n in (10, 2) for name in ("A_log", "dt_bias")})
    >>> [(name, layer["kind"]) for name, layer in found.layers.items()]
    [('2', 'mamba2'), ('10', 'mamba2')]
    """
    found = Checkpoint({}, {})
    with opened(checkpoint) as tensors:
        timescales = defaultdict(set)
        for name in tensors.names:
            if (match := _OWN_NAME.search(name)) and _TIMESCALES.fullmatch(match[1]):
                timescales[name[: match.start(1)]].add(match[1])
        for prefix in sorted(timescales, key=_natural):
            group, name = _Group(tensors, prefix), prefix[:-1]
            try:
                if reader := next((_READERS[each] for each in _READERS if each in group.names), None):
                    found.layers[name] = reader(group)
                if unread := sorted(timescales[prefix] - group.read):
                    raise _Unread(f"It has {' and '.join(unread)}, in no layer that memlaw knows.")
            except _Unread as reason:
                found.skipped[name] = str(reason)
    if not found.layers:
        cause = "It holds no Mamba, Mamba-2, S4D or LRU layer."
        for name, why in list(found.skipped.items())[:1]:
            cause += f" The layer {name!r} was skipped: {why}"
        remedy = "Give a model with the reference implementations' names, or a layer's rates or poles as arrays."
        raise InputError("invalid_checkpoint", "checkpoint", cause, remedy)
    return found


def _natural(name: str) -> list[Any]:
    """Layer 2 comes before layer 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,100})", name))]


class _Unread(Exception):
    """Why a layer cannot be read."""


class _Group:
    """The tensors under one prefix, by their own names."""

    def __init__(self, tensors: Tensors, prefix: str) -> None:
        self.tensors, self._prefix = tensors, prefix
        self.names = {name.removeprefix(prefix) for name in tensors.names if name.startswith(prefix)}
        self.read: set[str] = set()

    def shape(self, name: str) -> tuple[int, ...]:
        return self.tensors.shape(self._prefix + name) if name in self.names else ()

    def take(self, *names: str) -> Any:
        """The first of these that it has."""
        if not (name := next((each for each in names if each in self.names), None)):
            raise _Unread(f"It has no {' or '.join(names)}.")
        if (values := self.tensors.floats(self._prefix + name)) is None:
            raise _Unread(f"Its {name} is not in float64, float32, float16 or bfloat16.")
        self.read.add(name)
        self.require(values.size > 0)
        return np.atleast_1d(values)

    def require(self, shapes_fit: bool) -> None:
        if not shapes_fit:
            shapes = ", ".join(f"{name} {list(self.shape(name))}" for name in sorted(self.read))
            raise _Unread(f"Its shapes are those of no layer that memlaw knows: {shapes}.")


def _mamba(group: _Group) -> Layer:
    A_log, bias = group.take("A_log"), group.take("dt_proj.bias", "dt_proj_bias", "dt_bias")
    if A_log.ndim == 1 and "dt_bias" in group.read:
        # A gated delta net has these two as well, but what it writes also erases. It has no skip weights D.
        is_bare = not any(re.match(r"(in_proj|conv1d|\w+_proj)", name) for name in group.names)
        if not (is_bare or "D" in group.names) or any(map(_DELTA_RULE.match, group.names)):
            raise _Unread(
                "Its other tensors are not Mamba-2's. In a gated delta net, the decay is not all that forgets."
            )
        if A_log.shape == bias.shape:
            return _mamba2(A_log, bias, group.tensors.config)
    group.require(A_log.shape[:-1] == bias.shape or (A_log.ndim == 1 and bias.size == 1))
    rows = A_log.reshape(bias.size, -1)
    return {"kind": "mamba", "A_log": rows, "dt_bias": bias.ravel()}


def _mamba2(A_log: Any, bias: Any, config: Mapping[str, Any]) -> Layer:
    """transformers holds the step within limits, which only its configuration has."""
    limits = config.get("time_step_limit") or config.get("mamba_dt_limit") or (0, np.inf)
    if config.get("model_type") == "zamba2":
        limits = config.get("time_step_min", 1e-3), np.inf
    try:
        low, high = map(float, limits)
    except (TypeError, ValueError):
        raise _Unread("The limits on its step in config.json are not two numbers.") from None
    with np.errstate(invalid="ignore"):
        return {"kind": "mamba2", "A_log": A_log, "dt": np.clip(np.logaddexp(0, bias), low, high)}


def _s4d(group: _Group) -> Layer:
    """`S4DKernel`, and `SSMKernelDiag` with its default options."""
    if "P" in group.names:
        raise _Unread("It is S4 with a low-rank part P, so the diagonal does not give its decays.")
    real, steps = np.atleast_2d(group.take("log_A_real", "A_real")), group.take("log_dt", "inv_dt")
    has_complex_readout = group.shape("C")[-3:] == (len(steps), real.shape[1], 2)
    imag = np.atleast_2d(group.take("A_imag")) if has_complex_readout or "A_imag" in group.names else 0 * real
    steps = steps.reshape(len(steps), -1)
    group.require(real.ndim == 2 and imag.shape == real.shape and len(steps) % len(real) == 0)
    group.require(steps.shape[1] in (1, real.shape[1]))
    # Channels may share rows of A, in turn, and each mode may have a step of its own.
    real, imag = (np.tile(each, (len(steps) // len(real), 1)) for each in (real, imag))
    own = steps - steps[:, :1]
    return {"kind": "s4d", "log_A_real": real + own, "A_imag": imag * np.exp(own), "log_dt": steps[:, 0]}


def _lru(group: _Group) -> Layer:
    nu_log, theta_log = group.take("nu_log"), group.take("theta_log")
    group.require(nu_log.ndim == 1 and nu_log.shape == theta_log.shape)
    return {"kind": "lru", "nu_log": nu_log, "theta_log": theta_log}


def _stacked_lru(group: _Group) -> Layer:
    """Its rows are nu_log, theta_log and gamma_log."""
    rows = group.take("params_log")
    group.require(rows.ndim == 2 and len(rows) == 3)
    return {"kind": "lru", "nu_log": rows[0], "theta_log": rows[1]}


_READERS: dict[str, Callable[[_Group], Layer]] = {
    "A_log": _mamba,
    "log_A_real": _s4d,
    "A_real": _s4d,
    "nu_log": _lru,
    "params_log": _stacked_lru,
}
