"""A window on the past, for a forecast further ahead. Its gaps are above the best error at that lead."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from memlaw.kernels.expansion import Expansion
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import convolved
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.lead import Lead
from memlaw.prediction.process import Process, Reflections, Window


class Edge(NamedTuple):
    """A window's gap, and each row's covariances with its forward and its backward error."""

    context: int
    gap: Approximation
    forward: Floats
    backward: Floats


class WindowAhead(Window):
    """`best_error` is that of the last row, from the whole past."""

    _is_white: bool

    def __init__(self, lead: Lead, best_error: float) -> None:
        self._lead, self._best_error = lead, best_error
        self._edge, self._curve = lru_cache(32)(self._edge_from), lru_cache(2)(self._curve_to)

    @abstractmethod
    def _edge_from(self, context: int) -> Edge:
        """At this context, or at a longer one that is easier."""

    @abstractmethod
    def _one_step(self, context: int) -> tuple[Floats, Floats, float]:
        """The recursion's first partial autocorrelations, the variances of its errors, and their relative error."""

    def gap(self, context: int) -> Approximation:
        if context >= self.order:
            return Approximation(0.0)
        edge = self._edge(context)
        return edge.gap if edge.context == context else self._curve(edge.context).gap(context)

    def reflections(self, count: int) -> Reflections:
        """The partial correlations are those of the last row."""
        return self._curve(self._edge(count).context).first(count)

    def _stepped(self, edge: Edge, partials: Floats) -> tuple[Edge, Floats, Floats]:
        # Imported here because loading numba takes longer than most answers.
        from memlaw.prediction.step_back import step_back

        edge = edge._replace(forward=edge.forward.copy(), backward=edge.backward.copy())
        return edge, *step_back(edge.forward, edge.backward, np.ascontiguousarray(partials), self._is_white)

    def _curve_to(self, context: int) -> Reflections:
        edge, (partials, variances, error) = self._edge(context), self._one_step(context)
        _, lasts, squares = self._stepped(edge, partials)

        def gaps_from(last: float, gains: Floats) -> Floats:
            return np.cumsum(np.append(max(last, 0), (gains / variances)[::-1]))[::-1]

        gaps = last_gaps = gaps_from(edge.gap.value, squares if self._lead.is_path else lasts**2)
        if self._lead.is_path:
            last_gaps = gaps_from(self._last_row().gap(context).value, lasts**2)
        correlations = lasts / np.sqrt(variances * (self._best_error + last_gaps[:-1]))
        # The last row can be far smaller than the rows that it was computed from. Above this error, their rounding
        # moves a gap by under 1e-6 of itself.
        noise = 1e7 * (error + 4 * EPSILON) ** 2 * float(squares @ (1 / variances))
        absolute_error = edge.gap.error + noise * (not (self._lead.is_path or self._is_white))
        return Reflections(correlations, np.log1p(gaps), 2 * error + 1e-14, absolute_error / (1 + gaps[-1]))

    @abstractmethod
    def _last_row(self) -> "WindowAhead": ...


class ProcessAhead(WindowAhead):
    """On the process itself. `whitening` has the first h coefficients of W, and `tail_share` scales its far gaps."""

    _is_white = False

    def __init__(self, process: Process, whitening: Floats, lead: Lead, tail_share: Callable[[], float]) -> None:
        super().__init__(lead, float(lead.responses @ lead.responses))
        self._process, self._whitening, self._tail_share, self.order = process, whitening, tail_share, process.order

    def _last_row(self) -> "ProcessAhead":
        return ProcessAhead(self._process, self._whitening, Lead(self._lead.responses), self._tail_share)

    def gap(self, context: int) -> Approximation:
        return self._process.continued(super().gap, self._tail_share, context)

    def _edge_from(self, context: int) -> Edge:
        lead, found = self._lead, self._process.residuals(context, self._whitening)
        variance, later = 1 + found.forward[0], np.append(found.forward[1:], 0)
        onward, backward = lead.filtered(later), lead.filtered(found.backward)
        gap = lead.quadratic(found.forward, (onward**2 - backward**2) / variance)

        sizes = Lead(np.abs(lead.responses), lead.predict)
        errors = [found.error * np.abs(each) + found.absolute_error for each in (found.forward, later, found.backward)]
        steps = 2 * (np.abs(onward) * sizes.filtered(errors[1]) + np.abs(backward) * sizes.filtered(errors[2]))
        error = sizes.quadratic(errors[0], steps / variance)
        cap = math.inf if found.error < 1 else lead.quadratic(self._process.autocovariances(len(lead)))
        forward = lead.responses + lead.filtered(found.forward)
        return Edge(found.context, Approximation(gap, error if error >= 0 else math.inf, cap), forward, backward)

    def _one_step(self, context: int) -> tuple[Floats, Floats, float]:
        found = self._process.reflections(context)
        return found.partials, np.exp(found.log_variances[:-1]), found.error + found.absolute_error

    def weights(self, context: int) -> Iterator[Floats]:
        """Each row's predictor is a combination of the one-step error filter and its reverse, both shifted."""
        edge, lead = self._edge(context), self._lead
        if edge.context > context:
            edge = self._stepped(edge, self._process.reflections(edge.context).partials[context:])[0]
        taps, log_variance, _ = self._process.error_filter(context)
        own, reverse = (np.append(each[1:], np.zeros(len(lead) - 1)) for each in (taps, taps[::-1]))
        forward = Lead(edge.forward, lead.predict).kernels(own)
        backward = Lead(np.append(0, edge.backward[:-1]), lead.predict).kernels(reverse)
        return ((gained - lost) * math.exp(-log_variance) for gained, lost in zip(backward, forward, strict=True))


class InnovationsAhead(WindowAhead):
    """On white noise. `kernel(n)` is exact up to lag n, and `tail(L)` is Σ a_j² over j > L."""

    _is_white = True

    def __init__(
        self,
        kernel: Callable[[float], Expansion],
        tail: Callable[[int], Approximation],
        order: float,
        lead: Lead,
        best_error: float,
    ) -> None:
        super().__init__(lead, best_error)
        self._kernel, self._tail, self._kernel_order = kernel, tail, order
        # A single value leaves out the first lags altogether.
        self._used = lead if lead.is_path else Lead(lead.responses[: lead.span])
        self._skipped = len(lead) - len(self._used)
        self.order = max(order - self._skipped, 0)

    def _last_row(self) -> "InnovationsAhead":
        last = Lead(self._lead.responses)
        return InnovationsAhead(self._kernel, self._tail, self._kernel_order, last, self._best_error)

    def _edge_from(self, context: int) -> Edge:
        lead, used, kernel = self._lead, self._used, self._kernel(context + len(self._lead))
        tail, energy = kernel.after(context + self._skipped), self._tail(context + self._skipped)
        products = _lagged_products(tail, len(used))
        # The slowest modes are left out of the kernel, and add the same to every product.
        products += energy.value - products[0]
        steps, sizes = used.filtered(tail.coefficients(len(used))) ** 2, Lead(np.abs(used.responses), used.predict)
        noise = energy.error + 16 * EPSILON * energy.value
        error = sizes.quadratic(np.full(len(used), noise), 16 * EPSILON * steps)
        backward = lead.filtered(kernel.after(context).coefficients(len(lead)))
        return Edge(context, Approximation(used.quadratic(products, -steps), error), lead.responses, backward)

    def _one_step(self, context: int) -> tuple[Floats, Floats, float]:
        return self._kernel(context).coefficients(context), np.ones(context), 0.0

    def weights(self, context: int) -> Iterator[Floats]:
        count = context + len(self._lead) - 1
        return self._lead.kernels(self._kernel(count).coefficients(count))


def _lagged_products(kernel: Expansion, count: int) -> Floats:
    """Σ b_j·b_(j+k) for each k below `count`."""
    modes = kernel.modes
    products = modes.times(modes.transfer_at(modes)).coefficients(count) if len(modes) else np.zeros(count)
    if kernel.degree:
        values = kernel.coefficients(kernel.degree + count - 1)
        products += convolved(values, kernel.head[::-1])[kernel.degree - 1 :][:count]
    return products
