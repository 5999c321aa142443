"""The compiled loops of a spectral fit: a shape's spectrum, Fisher's scoring of Whittle's likelihood, Burg's method.

`chords` has a row of log |1 − z/ζ|² for each pole. `cosines` and `sines` have a row for each lag. Columns are bins.
`seasons` has a row for each seasonal term: a chord where its entry of `signs` is 0, and else the cosine of its lag.
"""

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.compiler import compiler

_compiled = compiler(fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")

_MOST_ITERATIONS = 200
_LEAST_GAIN = 2e-3
_LEAST_SEASONAL_GAIN = 0.05  # seasons need many more bins, and their near-cancelling terms make long flat valleys
_LONGEST_MOVE = 0.7


@_compiled
def _apply_polynomial(
    terms: Floats, sign: float, cosines: Floats, sines: Floats, spectrum: Floats, slopes: Floats
) -> None:
    """Multiplies the spectrum by |1 − Σ c_k·z^k|^(2·sign), and gives the slope of its logarithm in each term."""
    order, bins = len(terms), len(spectrum)
    # Row 0 holds the c_k, and row 1 + i their derivatives in term i.
    table = np.zeros((order + 1, order))
    for step in range(order):
        partial = np.tanh(terms[step])
        for k in range(step):
            table[step + 1, k] = (partial * partial - 1) * table[0, step - 1 - k]
        for row in range(step + 1):
            for k in range((step + 1) // 2):
                first, last = table[row, k], table[row, step - 1 - k]
                table[row, k], table[row, step - 1 - k] = first - partial * last, last - partial * first
        table[0, step], table[step + 1, step] = partial, 1 - partial * partial
    real, imaginary = np.ones(bins), np.zeros(bins)
    for k in range(order):
        for b in range(bins):
            real[b] -= table[0, k] * cosines[k, b]
            imaginary[b] -= table[0, k] * sines[k, b]
    for b in range(bins):
        square = real[b] * real[b] + imaginary[b] * imaginary[b] + 1e-100
        spectrum[b] *= square if sign > 0 else 1 / square
        real[b] *= -2 * sign / square
        imaginary[b] *= -2 * sign / square
    for i in range(order):
        for b in range(bins):
            slopes[i, b] = 0.0
        for k in range(order):
            for b in range(bins):
                slopes[i, b] += table[i + 1, k] * (real[b] * cosines[k, b] + imaginary[b] * sines[k, b])


@_compiled
def _apply_chord(d: float, chord: Floats, logs: Floats, slopes: Floats) -> None:
    for b in range(len(logs)):
        logs[b] -= d * chord[b]
        slopes[b] = -chord[b]


@_compiled
def spectrum_of(
    vector: Floats,
    ar: int,
    ma: int,
    chords: Floats,
    cosines: Floats,
    sines: Floats,
    seasons: Floats,
    signs: Floats,
    slopes: Floats,
) -> Floats:
    """Also fills `slopes` with the derivatives of its logarithm, a row for each entry of the vector."""
    poles, bins = chords.shape
    spectrum, last = np.zeros(bins), poles + ar + ma
    for pole in range(poles):
        _apply_chord(vector[pole], chords[pole], spectrum, slopes[pole])
    for row in range(len(signs)):
        if not signs[row]:
            _apply_chord(vector[last + row], seasons[row], spectrum, slopes[last + row])
    spectrum = np.exp(spectrum) if spectrum[0] or spectrum[-1] else np.ones(bins)
    for first, order, sign in ((poles, ar, -1.0), (poles + ar, ma, 1.0)):
        if order:
            _apply_polynomial(vector[first : first + order], sign, cosines, sines, spectrum, slopes[first:])
    for row in range(len(signs)):
        sign, partial = signs[row], np.tanh(vector[last])
        if sign:
            for b in range(bins):
                square = 1 + partial * (partial - 2 * seasons[row, b])
                spectrum[b] *= square if sign > 0 else 1 / square
                slopes[last, b] = 2 * sign * (1 - partial * partial) * (partial - seasons[row, b]) / square
        last += 1
    if last < len(vector):
        noise = np.exp(vector[last])
        for b in range(bins):
            spectrum[b] += noise
            slopes[last, b] = noise / spectrum[b]
            for i in range(last):
                slopes[i, b] *= 1 - slopes[last, b]
    return spectrum


@_compiled
def _solve(matrix: Floats, right: Floats) -> None:
    """In place, without pivots, which suits a positive definite matrix. numpy's takes longer to compile and call."""
    size = len(right)
    for i in range(size):
        for row in range(size):
            if row != i:
                factor = matrix[row, i] / matrix[i, i]
                right[row] -= factor * right[i]
                for column in range(i, size):
                    matrix[row, column] -= factor * matrix[i, column]
    for i in range(size):
        right[i] /= matrix[i, i]


@_compiled
def score(
    start: Floats,
    low: Floats,
    high: Floats,
    ar: int,
    ma: int,
    chords: Floats,
    cosines: Floats,
    sines: Floats,
    seasons: Floats,
    signs: Floats,
    power: Floats,
    counts: Floats,
) -> tuple[Floats, float, Floats, bool]:
    """The best vector within the bounds, its deviance, the expected Hessian of that, and whether the search settled.

    With m ordinates I, the deviance is 2m·log mean(I/f) + 2·Σ log f. Steps are damped as Marquardt does.
    """
    size, bins, total = len(start), len(power), counts.sum()
    slopes, gradient, hessian = np.empty((size, bins)), np.zeros(size), np.zeros((size, size))
    vector, trial, deviance, damping = start.copy(), start.copy(), np.inf, 1e-3
    for _ in range(_MOST_ITERATIONS):
        for i in range(size):
            trial[i] = min(max(trial[i], low[i]), high[i])
        ratios = spectrum_of(trial, ar, ma, chords, cosines, sines, seasons, signs, slopes)
        logs = 0.0
        for b in range(bins):
            logs += counts[b] * np.log(ratios[b])
            ratios[b] = power[b] / ratios[b]
        variance = ratios.sum() / total
        found = 2 * (total * np.log(variance) + logs)
        if found < deviance:
            vector, deviance, damping = trial.copy(), found, damping / 5
            for i in range(size):
                mean = pull = 0.0
                for b in range(bins):
                    mean += counts[b] * slopes[i, b]
                    pull += ratios[b] * slopes[i, b]
                gradient[i] = 2 * (mean - pull / variance)
                for b in range(bins):
                    slopes[i, b] -= mean / total
                for k in range(i + 1):
                    product = 0.0
                    for b in range(bins):
                        product += counts[b] * slopes[i, b] * slopes[k, b]
                    hessian[i, k] = hessian[k, i] = 2 * product
        else:
            damping = max(8 * damping, 1e-3)

        system, move = hessian.copy(), -gradient
        for i in range(size):
            is_held = vector[i] <= low[i] if gradient[i] > 0 else vector[i] >= high[i]
            system[i, i] += damping * hessian[i, i] + (1e30 if is_held else 0.1)
        _solve(system, move)
        gain, longest = 0.0, _LONGEST_MOVE
        for i in range(size):
            gain -= gradient[i] * move[i] / 2
            longest = max(longest, abs(move[i]))
        if not gain > (_LEAST_SEASONAL_GAIN if len(signs) else _LEAST_GAIN):
            return vector, deviance, hessian, True
        for i in range(size):
            trial[i] = vector[i] + move[i] * _LONGEST_MOVE / longest
    return vector, deviance, hessian, False


@_compiled
def burg(values: Floats, order: int) -> Floats:
    """The partial autocorrelations of a centred series, each the one that best predicts both forwards and backwards."""
    forward, backward, partials = values.copy(), values.copy(), np.zeros(order)
    for step in range(order):
        ahead, behind = forward[step + 1 :], backward[: len(values) - step - 1]
        product = energy = 0.0
        for t in range(len(ahead)):
            product += ahead[t] * behind[t]
            energy += ahead[t] * ahead[t] + behind[t] * behind[t]
        partial = partials[step] = 2 * product / (energy * (1 + 1e-12) + 1e-300)
        for t in range(len(ahead)):
            ahead[t], behind[t] = ahead[t] - partial * behind[t], behind[t] - partial * ahead[t]
    return partials
