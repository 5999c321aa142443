"""Kernels as the state dict of another tool's layer, with the risk that they have there."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.modes import Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import checked_horizon
from memlaw.layers.arithmetic import BITS, Arithmetic, Arrays, Precision
from memlaw.layers.realise import ExportRow, Layer
from memlaw.layers.targets import TARGETS, Channel, Config, Format
from memlaw.outcomes import Unresolved, ceiling
from memlaw.printing import Result
from memlaw.state.optimal.designer import MOST_MODES

MOST_CHANNELS = 16_384
MOST_NUMBERS = 2**24
MOST_GIVEN_MODES = 256


class Export(Result, eq=False):
    """Kernels as a layer's parameters, as `export` and `distil` give them.

    Attributes
    ----------
    parameters : dict of ndarray
        The layer's state dict, rounded to `precision` and held as doubles.
    config : dict
        The keywords that build a layer of these shapes.
    precision : {'float64', 'float32', 'bfloat16'}
        The type that holds the parameters exactly. A layer computes in that type, but in float32 for bfloat16.
    recurrence : str
        What loads them, and how it runs them.
    step : float
        The time step that they were made for.
    kernel : Modes
        What the layer computes from them. For a bank, this and the next two are those of the row with the most risk.
    risk : float or Unresolved
        Its excess risk in the layer's own arithmetic. Where the last bits of that decide it, only a cap is known.
    exact_risk : float or Unresolved
        The excess risk before rounding.
    rows : list of ExportRow
        One for a law, or one for each filter of a bank.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.export(memlaw.Fractional(0.3), 4, "s4d")
    >>> print(found.precision, found.config, f"{found.risk:.1e}", f"{found.exact_risk:.1e}")
    float32 {'d_model': 1, 'N': 8} 9.0e-05 9.0e-05
    """

    parameters: Arrays
    config: Config
    precision: Precision
    recurrence: str
    step: float
    kernel: Modes
    risk: float | Unresolved
    exact_risk: float | Unresolved
    rows: list[ExportRow]

    def save(self, file: str | os.PathLike[str], prefix: str = "") -> None:
        """Writes the parameters as a safetensors file in their own precision, with `config` as JSON in its metadata.

        Parameters
        ----------
        file : str or path
            Where to write.
        prefix : str
            Goes before each name, such as ``"layers.0.mixer."``.
        """
        # Imported here because few calls need them.
        import ml_dtypes
        from safetensors.numpy import save

        kind = ml_dtypes.bfloat16 if self.precision == "bfloat16" else self.precision
        tensors = {prefix + name: np.ascontiguousarray(each, dtype=kind) for name, each in self.parameters.items()}
        Path(file).write_bytes(save(tensors, {"format": "pt", "config": json.dumps(self.config)}))


def export(
    law: LawLike,
    modes: int | Modes | None = None,
    format: Format = "sections",
    *,
    channels: int = 1,
    precision: Precision | None = None,
    step: float = 1.0,
    tolerance: float | None = None,
    horizon: int | None = None,
) -> Export:
    """Turns a kernel into parameters that SciPy, S4D, Mamba or an LRU loads, with the risk that it has there.

    Parameters
    ----------
    law : Law
        The memory.
    modes : int or Modes, optional
        A number of states to design a kernel for, or a kernel. A designed one is fitted again to the decays that the
        layer can hold. The default is the fewest states that meet the tolerance in the layer.
    format : {'sections', 'scipy', 's4d', 'mamba', 'lru'}
        The tool. ``sections`` is a sum of first-order filters, and ``scipy`` a state-space system.
    channels : int
        The width of the layer. Each channel gets the same kernel.
    precision : {'float64', 'float32', 'bfloat16'}, optional
        The type to store. The default is float64 for the first two formats, and float32 for the layers.
    step : float
        The time step of S4D or Mamba.
    tolerance : float, optional
        The most excess risk to accept in the layer. The default is twice that before rounding, or in float32 a
        millionth of the risk of an output of 0 if that is more.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations.

    Returns
    -------
    Export

    Raises
    ------
    InputError
        If the risk is above the tolerance, rounding makes a mode unstable, or the format is ``mamba`` and its positive
        decays cannot stand in for the kernel's negative or complex ones.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.export(memlaw.Fractional(0.3), 4, "s4d", channels=16)
    >>> {name: each.shape for name, each in found.parameters.items()}
    {'log_dt': (16,), 'log_A_real': (16, 4), 'A_imag': (16, 4), 'C': (16, 4, 2)}
    """
    law = as_law(law)
    horizon = checked_horizon(law, horizon)
    layer = checked_layer(format, precision, step, horizon)
    require_whole("channels", channels, 1, MOST_CHANNELS)
    check_goal(modes, tolerance)
    channel, row = layer.realised(law, modes, tolerance)
    if not row.modes:
        cause = "The kernel has no modes, since an output of 0 does as well as is asked."
        raise InputError("not_applicable", "modes", cause, "Give a law with memory, and a mode or a smaller tolerance.")
    check_size(format, "channels", int(channels), row.modes, is_shared=True)
    return assembled(layer, [channel] * int(channels), [row])


def checked_layer(format: Format, precision: Precision | None, step: float, horizon: int | None) -> Layer:
    precision = precision or ("float64" if format in ("scipy", "sections") else "float32")
    for field, value, known in (("format", format, TARGETS), ("precision", precision, BITS)):
        if value not in known:
            raise InputError("out_of_range", field, f"{value!r} is unknown.", f"Give one of {', '.join(known)}.")
    require_between("step", step, 1e-6, 1e3)
    if step != 1 and not TARGETS[format].has_step:
        raise InputError("conflicting_fields", "step", f"The format {format} is discrete already.", "Leave it out.")
    if (format, precision) == ("mamba", "float64"):
        cause = "Mamba rounds its decays and its input to float32, whatever the type of its parameters."
        raise InputError("not_applicable", "precision", cause, "Give float32, or use s4d or lru.")
    return Layer(format, Arithmetic(precision), step, horizon)


def check_goal(modes: int | Modes | None, tolerance: float | None) -> None:
    if modes is None and tolerance is None:
        raise InputError("missing_field", "modes", "The size is not settled.", "Give modes, or a tolerance.")
    if isinstance(modes, str):
        cause = f"{modes!r} is no number of states."
        raise InputError("invalid_value", "modes", cause, "Give the modes before the format, or write format=.")
    if isinstance(modes, Modes):
        require_whole("kernel", len(modes), 0, MOST_GIVEN_MODES)
    elif modes is not None:
        require_whole("modes", modes, 0, MOST_MODES)
    if tolerance is not None:
        require_between("tolerance", tolerance, 1e-300, 1e300)


def check_size(format: Format, field: str, channels: int, states: int, *, is_shared: bool) -> None:
    if (numbers := TARGETS[format].numbers(channels, states, is_shared)) > MOST_NUMBERS:
        cause = (
            f"The dense matrices of {format} would hold about {numbers:,} numbers, and the limit is {MOST_NUMBERS:,}."
        )
        raise InputError("too_long", field, cause, "Use fewer channels, or s4d or sections, which have no such matrix.")


def assembled(layer: Layer, channels: Sequence[Channel], rows: list[ExportRow]) -> Export:
    target, worst = TARGETS[layer.format], max(rows, key=lambda row: ceiling(row.risk))
    tensors, config = target.tensors(channels)
    # They are rounded already, but scaling may have left the range of the type.
    parameters = {name: layer.arithmetic.stored(each) + 0.0 for name, each in tensors.items()}
    return Export(
        parameters,
        config,
        layer.arithmetic.precision,
        target.recurrence,
        layer.step,
        worst.kernel,
        worst.risk,
        worst.exact_risk,
        rows,
    )
