"""Long filters as a few states each, in a layer with a channel for each filter."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from memlaw.errors import InputError, inside, require_between, require_whole
from memlaw.laws.explicit import MOST_COEFFICIENTS, Coefficients
from memlaw.laws.law import LONGEST, Law
from memlaw.laws.systems import laws_of_system
from memlaw.layers.arithmetic import Precision
from memlaw.layers.export import MOST_CHANNELS, Export, assembled, check_goal, check_size, checked_layer
from memlaw.layers.targets import Format
from memlaw.numerics.arrays import real_array
from memlaw.outcomes import ceiling
from memlaw.risk.excess import zero_memory_risk
from memlaw.tables.errors import TableError
from memlaw.tables.filters import FiltersIn, by_rows


def distil(
    filters: ArrayLike | None = None,
    modes: int | None = None,
    format: Format = "sections",
    *,
    system: Mapping[str, Any] | None = None,
    filters_in: FiltersIn | None = None,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    horizon: int | None = None,
    precision: Precision | None = None,
    step: float = 1.0,
) -> Export:
    """Replaces each of some long filters by a few states, and exports them with a channel for each.

    A filter with the taps h gives y_t = h_0·x_t + h_1·x_(t−1) + …, and so does its channel. Its risk is the sum of
    the squared errors of the taps, which is the mean squared error of the output for white input of variance 1.

    Parameters
    ----------
    filters : array_like, optional
        The taps of one filter, or a row of them for each filter, from h_0 on. At most 65,536 taps each.
    modes : int, optional
        The real states for each filter, up to 64. The default is the fewest that meet the tolerance.
    format : {'sections', 'scipy', 's4d', 'mamba', 'lru'}
        The tool, as in `export`.
    system : mapping, optional
        ``A``, ``B`` and ``C`` in place of the filters, whose taps are C·B, C·A·B, … for each row of C. With a ``dt``,
        they are in continuous time, and the input is held over each step of that length.
    filters_in : {'rows', 'columns'}, optional
        Where the filters lie. The default is the rows, unless that gives more filters than taps.
    tolerance : float, optional
        The most risk to accept for each filter, in the layer.
    relative_tolerance : float, optional
        The same as a share of the sum of that filter's squared taps. 1e-4 allows an error of 1% of the output.
    horizon : int, optional
        Count only so many first taps. By default a channel must also fall silent after its filter's end.
    precision : {'float64', 'float32', 'bfloat16'}, optional
        The type to store, as in `export`.
    step : float
        The time step of S4D or Mamba.

    Returns
    -------
    Export
        Its `rows` have the states, the risk and the kernel of each filter.

    Raises
    ------
    InputError
        If a system is unstable, or a filter cannot meet the tolerance in that format. It names the filter.

    Examples
    --------
    >>> import numpy as np, memlaw
    >>> lags = np.arange(1000)
    >>> bank = [0.9**lags, 0.98**lags * np.cos(lags / 3) + 0.5**lags]
    >>> found = memlaw.distil(bank, format="s4d", relative_tolerance=1e-6)
    >>> [row.modes for row in found.rows], found.config
    ([1, 3], {'d_model': 2, 'N': 4})
    """
    layer = checked_layer(format, precision, step, horizon)
    require_whole("horizon", 1 if horizon is None else horizon, 1, LONGEST)
    horizon = horizon and int(horizon)
    if relative_tolerance is not None:
        if tolerance is not None:
            raise InputError("conflicting_fields", "relative_tolerance", "A tolerance is given too.", "Give one.")
        require_between("relative_tolerance", relative_tolerance, 1e-100, 1)
    check_goal(modes, tolerance if relative_tolerance is None else relative_tolerance)
    field, laws = "filters" if system is None else "system", _laws(filters, system, filters_in, horizon)
    require_whole(field, len(laws), 1, MOST_CHANNELS)
    check_size(format, field, len(laws), modes or 1, is_shared=False)
    channels, rows = [], []
    for index, law in enumerate(laws):
        if relative_tolerance is not None:
            tolerance = relative_tolerance * ceiling(zero_memory_risk(law, horizon)) or 1.0
        try:
            channel, row = layer.realised(law, modes, tolerance)
        except InputError as error:
            raise _about_filter(error, index, len(laws), tolerance, relative_tolerance) from None
        check_size(format, field, len(laws), row.modes, is_shared=False)
        channels.append(channel)
        rows.append(row)
    return assembled(layer, channels, rows)


def _laws(
    filters: ArrayLike | None, system: Mapping[str, Any] | None, filters_in: FiltersIn | None, horizon: int | None
) -> list[Law]:
    if (filters is None) == (system is None):
        code = "missing_field" if system is None else "conflicting_fields"
        raise InputError(code, "filters", "What to distil is not settled.", "Give either filters or a system.")
    if filters_in not in (None, "rows", "columns"):
        raise InputError("out_of_range", "filters_in", f"{filters_in!r} is unknown.", "Give 'rows' or 'columns'.")
    if system is not None:
        if not isinstance(system, Mapping):
            raise InputError("invalid_value", "system", "Its matrices have no names.", "Give a dict of A, B and C.")
        with inside("system"):
            return laws_of_system(system, horizon)
    try:
        taps = by_rows(real_array(filters, "filters"), filters_in, "rows")[:, :horizon]
    except TableError as error:
        remedy = "Give filters_in." if error.options else "Give a row for each filter."
        raise InputError("shape_mismatch", "filters", str(error), remedy) from None
    if taps.shape[1] > MOST_COEFFICIENTS:
        cause = f"A filter has {taps.shape[1]:,} taps."
        raise InputError("too_long", "filters", cause, f"Give at most {MOST_COEFFICIENTS:,}, or such a horizon.")
    with inside("filters"):
        return [Coefficients(row) for row in taps]


def _about_filter(
    error: InputError, index: int, count: int, tolerance: float | None, share: float | None
) -> InputError:
    """The numbers in a refusal are risks, whichever tolerance was given."""
    cause = f"Filter {index} of {count:,}, counted from 0: " * (count > 1) + error.cause
    if share and tolerance:
        cause += f" These are absolute risks: divide by {tolerance / share:.3g} for a relative_tolerance."
    field = "relative_tolerance" if share and error.field == "tolerance" else error.field
    return InputError(error.code, field, cause, error.remedy)
