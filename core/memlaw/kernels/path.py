"""One recurrent state with a readout for each lead."""

from dataclasses import field

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between
from memlaw.kernels.modes import LARGEST_WEIGHT, Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import unit

MOST_LISTED_READOUTS = 2**20  # a dict leaves out more weights than this


class PathModes(Modes, eq=False):
    """The kernel that forecasts a whole path: shared decays, with their own weights for each lead.

    As `Modes` it is the forecast of the last value. Build one with `PathModes.with_readouts`.

    Attributes
    ----------
    weights, rates, frequencies : ndarray
        As in `Modes`.
    readouts : ndarray
        Row i − 1 has the weights of the forecast i steps ahead.
    gain : float
        Σ |weight|, as a root mean square over the leads.

    Examples
    --------
    >>> import memlaw
    >>> kernel = memlaw.PathModes.with_readouts(memlaw.Modes.of([1], rates=[0.5]), [[0.4], [0.2]])
    >>> kernel.at_lead(1).coefficients(2).round(4)
    array([0.4   , 0.2426])
    """

    readouts: Complexes = field(default_factory=lambda: np.empty((0, 0)), repr=False)

    @classmethod
    def with_readouts(cls, modes: Modes, path_weights: ArrayLike, path_phases: ArrayLike = ()) -> "PathModes":
        """The decays of these modes, with their input checked.

        Parameters
        ----------
        modes : Modes
            It gives the rates and the frequencies.
        path_weights : array_like
            A row for each lead, with a weight for each mode.
        path_phases : array_like, optional
            In radians, in the same shape. The default is 0.

        Returns
        -------
        PathModes
        """
        weights = _table("path_weights", path_weights, len(modes))
        phases = _table("path_phases", path_phases, len(modes)) if len(path_phases) else 0 * weights  # type: ignore[arg-type]
        if phases.shape != weights.shape:
            cause = f"There are {len(weights):,} rows of weights and {len(phases):,} of phases."
            raise InputError("shape_mismatch", "path_phases", cause, "Give a row for each lead.")
        return cls.on(modes, weights * unit(phases))

    @classmethod
    def on(cls, modes: Modes, readouts: Complexes) -> "PathModes":
        """Drops the imaginary parts that have no effect."""
        readouts = np.where(modes.paired, readouts, readouts.real) if modes.paired.any() else readouts.real
        return cls(readouts[-1], modes.rates, modes.frequencies, readouts)

    @classmethod
    def of_solution(cls, modes: Modes, solution: Floats) -> "PathModes":
        """From a column for each lead: the real part of each weight, and then the imaginary part of each pair's."""
        readouts = solution[: len(modes)].T + 0j
        readouts[:, modes.paired] += 1j * solution[len(modes) :].T
        return cls.on(modes, readouts)

    def at_lead(self, lead: int) -> Modes:
        """The kernel of the forecast so many steps ahead."""
        return Modes(self.readouts[lead - 1], self.rates, self.frequencies)

    @property
    def is_zero(self) -> bool:
        return not self.readouts.any()

    @property
    def gain(self) -> float:
        return float(np.sqrt(np.mean(np.abs(self.readouts).sum(axis=1) ** 2)))

    def to_dict(self) -> dict[str, list]:  # type: ignore[type-arg]
        """With `path_weights`, and `path_phases` if a mode oscillates, unless there are over 2²⁰ of each."""
        if self.readouts.size > MOST_LISTED_READOUTS:
            return super().to_dict()
        weights, phases = Modes(self.readouts, self.rates, self.frequencies).polar
        waves = {"path_phases": (phases + 0.0).tolist()} if self.frequencies.any() else {}
        return super().to_dict() | {"path_weights": weights.tolist()} | waves


def _table(name: str, given: ArrayLike, columns: int) -> Floats:
    rows = list(given)  # type: ignore[arg-type]
    if not rows or any(np.shape(row) != (columns,) for row in rows):
        raise InputError("shape_mismatch", name, f"There are {columns} modes.", "Give rows with one number for each.")
    table = np.array(rows, dtype=float)
    require_between(name, float(np.abs(table).max(initial=0)), 0, LARGEST_WEIGHT)
    return table
