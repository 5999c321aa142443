"""Functions of r poles whose minimum is at the poles of the best r-mode kernel.

The risk itself, as a function of the poles, is a narrow curved valley made of cancelling terms. Both
objectives instead give every pole a second, derivative mode. That leaves the minimum where it is,
and makes the error B² times a smooth function, with B = Π (s − q)/(s + q). docs/best-kernel.md has the
derivation. Each has the gradient −4·G·U in the poles q, where G is the weight on the derivative
mode, up to a factor, and U is positive.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.risk.frequency_grid import FrequencyGrid

_COMPLEX_STEP = 1e-20  # an imaginary step, which differentiates without cancellation


class Objective(ABC):
    """A squared error, as a function of log-rates, for the measure `masses` at `points`."""

    squared_error: float

    def __init__(self, points: Floats, masses: Floats, log_rates: Floats) -> None:
        self.rates = np.exp(log_rates)
        self.poles = np.tanh(self.rates / 2)
        self._differences = points - self.poles[:, None]  # pole × point
        self._differences[self._differences == 0] = 1e-17 * self.poles.min()
        self._inverse_sums = 1 / (points + self.poles[:, None])
        self.damped = masses * np.prod(self._differences * self._inverse_sums, axis=0) ** 2

    def singular_moments(self) -> tuple[Floats, Floats]:
        """∫ B²/(p − q) dm and ∫ B²/(p − q)² dm, for each pole q."""
        inverse = 1 / self._differences
        return inverse @ self.damped, inverse**2 @ self.damped

    @abstractmethod
    def _pole_derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the Hessian of the squared error in the poles."""

    def derivatives(self) -> tuple[Floats, Floats]:
        gradient, hessian = self._pole_derivatives()
        slope = self.rates / (1 + np.cosh(self.rates))
        gradient = gradient * slope / self.squared_error
        hessian = hessian * (slope[:, None] * slope / self.squared_error) - gradient[:, None] * gradient
        hessian.flat[:: len(slope) + 1] += gradient * (1 - self.rates * self.poles)
        return gradient, hessian


class WhiteObjective(Objective):
    """J = ∬ B²(p)·B²(p′)/(p + p′) dm dm′: half the risk for white input. `cauchy` is 1/(p + p′)."""

    def __init__(self, points: Floats, masses: Floats, cauchy: Floats, log_rates: Floats) -> None:
        super().__init__(points, masses, log_rates)
        self.error_response = cauchy @ self.damped
        self.squared_error = float(self.damped @ self.error_response)

    def _pole_derivatives(self) -> tuple[Floats, Floats]:
        G, G_slope = self.singular_moments()
        U, U_slope = self._inverse_sums @ self.damped, self._inverse_sums**2 @ self.damped
        diagonal = slice(None, None, len(G) + 1)
        apart = self.poles[:, None] - self.poles
        apart.flat[diagonal] = 1
        G_quotients, U_quotients = (G[:, None] - G) / apart, (U - U[:, None]) / apart
        G_quotients.flat[diagonal] = G_slope / 2
        U_quotients.flat[diagonal] = 1.5 * U_slope
        mixed = (G[:, None] - U) / (self.poles[:, None] + self.poles)
        return -4 * G * U, 8 * (U[:, None] * (G_quotients + mixed) + G[:, None] * (U_quotients + mixed.T))

    def residues(self) -> Floats:
        """The best residues at the minimum. This is a Gauss rule, so each is a sum of positive terms."""
        apart = self.poles[:, None] - self.poles
        np.fill_diagonal(apart, 1)
        residues: Floats = np.prod((self.poles[:, None] + self.poles) / apart, axis=1) ** 2
        return residues * self.singular_moments()[1]


class ColouredObjective(Objective):
    """Half the true risk: min ‖y(s) + κ(−s)‖² with y = ∫ B²/(s + p) dm, over κ with double poles at −q.

    `resolvent` is 1/(p² + ν²), frequency × point.
    """

    def __init__(
        self, points: Floats, masses: Floats, grid: FrequencyGrid, resolvent: Floats, log_rates: Floats
    ) -> None:
        super().__init__(points, masses, log_rates)
        self._grid = grid
        count = len(grid.warped)
        basis = _orthonormal_basis(self.poles, np.append(-1j * grid.warped, self.poles * (1 + 1j * _COMPLEX_STEP)))
        self._at_poles = basis[:, count:]
        target = resolvent @ (self.damped * points) - 1j * grid.warped * (resolvent @ self.damped)
        system = grid.rows(np.vstack([basis[:, :count], target])).T / math.sqrt(2)
        triangle = linalg.qr(system, mode="raw", check_finite=False)[1]
        self._triangle = triangle[:-1, :-1]
        self._fit = -linalg.solve_triangular(self._triangle, triangle[:-1, -1], check_finite=False)
        self._residual = system @ np.append(self._fit, 1)
        self.squared_error = float(triangle[-1, -1] ** 2)

    def _pole_derivatives(self) -> tuple[Floats, Floats]:
        """The Hessian omits the terms in G, which vanish at the minimum, so convergence stays quadratic."""
        G, G_slope = self.singular_moments()
        fitted = self._fit @ self._at_poles
        G = G + fitted.real
        G_slope = G_slope + fitted.imag / (_COMPLEX_STEP * self.poles)
        U = self._grid.rows(1 / (1j * self._grid.warped + self.poles[:, None])) @ self._residual / math.sqrt(2)
        coupling = linalg.solve_triangular(self._triangle, self._at_poles.real * U, trans="T", check_finite=False)
        return -4 * G * U, np.diag(4 * U * G_slope) - 8 * coupling.T @ coupling


def _orthonormal_basis(poles: Floats, points: Complexes) -> Complexes:
    """The Takenaka–Malmquist functions with each pole twice, fastest first: function × point."""
    fastest_first = np.sort(poles)[::-1, None]
    inverse = 1 / (points + fastest_first)
    all_pass = (points - fastest_first) * inverse
    inverse *= np.sqrt(2 * fastest_first)
    inverse[1:] *= np.cumprod(all_pass[:-1] ** 2, axis=0)
    return np.stack([inverse, inverse * all_pass], axis=1).reshape(-1, len(points))
