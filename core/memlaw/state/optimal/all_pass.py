"""The risk of some decays against a finite kernel A, and its derivatives, by running A backwards through a filter.

The decays x, with the conjugate of each pair right after it, give the all-pass filter B = Π (z − x)/(1 − x·z). With
the best weights the error is B·U, where U = P₊(B̄·A). So the risk is a sum of squares that no crowding of the decays
makes ill-conditioned. docs/best-kernel.md has the formulas.
"""

import numpy as np

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.compiler import compiler

_BLOCK = 128  # lags that share one table of powers

_compiled = compiler(fastmath={"reassoc", "contract"}, error_model="numpy")


@_compiled
def _sections(decays: Complexes) -> Floats:
    """For each real decay or pair, b(z) = d + z·Re(c/(1 − x·z)), as a row Re x, Im x, d, Re c, Im c and the state."""
    rows, count, k = np.zeros((len(decays), 7)), 0, 0
    while k < len(decays):
        x = decays[k]
        size, c = x.real**2 + x.imag**2, (1 - x) * (1 + x)
        if x.imag:
            c *= -1j * (1 - size) / x.imag
        rows[count, 0], rows[count, 1], rows[count, 2] = x.real, x.imag, size if x.imag else -x.real
        rows[count, 3], rows[count, 4] = c.real, c.imag
        count, k = count + 1, k + (2 if x.imag else 1)
    return rows[:count]


@_compiled
def filtered(values: Floats, decays: Complexes, errors: Floats, strengths: Complexes) -> float:
    """The risk. It writes the coefficients of U to `errors`, and each weight times B′(x) to `strengths`."""
    rows, last = _sections(decays), len(values) - 1
    for t in range(last + 1):
        errors[t] = values[t]
    # Two sections at a time keep their states in registers, and the processor busy. A missing one lets all through.
    for k in range(0, len(rows), 2):
        xr, xi, d, cr, ci = rows[k, 0], rows[k, 1], rows[k, 2], rows[k, 3], rows[k, 4]
        yr = yi = er = ei = sr = si = tr = ti = 0.0
        e = 1.0
        if k + 1 < len(rows):
            yr, yi, e, er, ei = rows[k + 1, 0], rows[k + 1, 1], rows[k + 1, 2], rows[k + 1, 3], rows[k + 1, 4]
        for t in range(last + 1):
            given = errors[np.uint64(last - t)]
            middle = d * given + cr * sr - ci * si
            sr, si = (given - xi * si) + xr * sr, xi * sr + xr * si
            errors[np.uint64(last - t)] = e * middle + er * tr - ei * ti
            tr, ti = (middle - yi * ti) + yr * tr, yi * tr + yr * ti
        rows[k, 5], rows[k, 6] = sr, si
        if k + 1 < len(rows):
            rows[k + 1, 5], rows[k + 1, 6] = tr, ti
    # What the filter goes on to give after its input has ended, as a power series at each decay.
    for i in range(len(decays)):
        y, total = decays[i], 0j
        for k in range(len(rows)):
            x, rest = complex(rows[k, 0], rows[k, 1]), complex(rows[k, 3], rows[k, 4]) * complex(rows[k, 5], rows[k, 6])
            own, mirrored = _inverse(1 - x * y), _inverse(1 - x.conjugate() * y)
            total *= (y - x) * own * ((y - x.conjugate()) * mirrored if x.imag else 1 + 0j)
            total += 0.5 * (rest * own + rest.conjugate() * mirrored)
        strengths[i] = total
    risk = 0.0
    for t in range(last + 1):
        risk += errors[t] * errors[t]
    return risk


@_compiled
def _inverse(value: complex) -> complex:
    return value.conjugate() * (1 / (value.real**2 + value.imag**2))


@_compiled
def _series_at(errors: Floats, x: complex, table: Floats) -> tuple[complex, complex]:
    """U(x) and U′(x)."""
    power, before = 1 + 0j, 0j
    for t in range(_BLOCK):
        table[0, t], table[1, t], table[2, t], table[3, t] = power.real, power.imag, t * before.real, t * before.imag
        power, before = power * x, power
    value, slope, far, far_slope = 0j, 0j, 1 + 0j, 0j
    for start in range(0, len(errors), _BLOCK):
        block = errors[start : start + _BLOCK]
        a = b = c = d = 0.0
        for t in range(len(block)):
            a, b = a + block[t] * table[0, t], b + block[t] * table[1, t]
            c, d = c + block[t] * table[2, t], d + block[t] * table[3, t]
        value, slope = value + far * complex(a, b), slope + far * complex(c, d) + far_slope * complex(a, b)
        far, far_slope = far * power, (start + _BLOCK) * far * before
        if abs(far.real) + abs(far.imag) < 1e-20:
            break
    return value, slope


@_compiled
def derivatives(errors: Floats, decays: Complexes, strengths: Complexes, matrices: Floats, pulls: Floats) -> None:
    """Half the risk's Hessian, then its Gauss–Newton part, and minus half its gradient.

    The variables are the real part of each decay, or in a conjugate's place the imaginary part, over 1 − |x|².
    """
    count, table = len(decays), np.zeros((4, _BLOCK))
    values, slopes, is_second = np.zeros(count, np.complex128), np.zeros(count, np.complex128), False
    for i in range(count):
        if is_second:
            values[i], slopes[i] = values[i - 1].conjugate(), slopes[i - 1].conjugate()
        else:
            values[i], slopes[i] = _series_at(errors, decays[i], table)
        is_second = decays[i].imag != 0 and not is_second
    i = 0
    while i < count:
        x, g, u = decays[i], strengths[i], values[i]
        own = (1 - x.real**2 - x.imag**2) * (2 if x.imag else 1)
        pulls[i] = own * (g * u).real
        if x.imag:
            pulls[i + 1] = -own * (g * u).imag
        earlier, earlier_part, is_second = 0j, 0j, False
        for j in range(count):
            y = decays[j]
            scale = own * (1 - y.real**2 - y.imag**2)
            kernel = scale * _inverse(1 - x * y)
            part = g * strengths[j] * kernel
            bend = -2 * g * slopes[i] if i == j else (u * strengths[j] - values[j] * g) * _inverse(y - x)
            whole = part - u * values[j] * kernel + scale * bend
            if is_second:
                _place(matrices[0], i, j - 1, x.imag != 0, earlier + whole)
                _place(matrices[1], i, j - 1, x.imag != 0, earlier_part + part)
                whole, part = 1j * (earlier - whole), 1j * (earlier_part - part)
            _place(matrices[0], i, j, x.imag != 0, whole)
            _place(matrices[1], i, j, x.imag != 0, part)
            earlier, earlier_part, is_second = whole, part, y.imag != 0 and not is_second
        i += 2 if x.imag else 1


@_compiled
def _place(matrix: Floats, row: int, column: int, is_pair: bool, entry: complex) -> None:
    matrix[row, column] = entry.real
    if is_pair:
        matrix[row + 1, column] = -entry.imag


@_compiled
def moved(decays: Complexes, step: Floats, longest: float) -> Complexes:
    """Along the lines of the hyperbolic disc, which never leave it, and by no more than `longest`."""
    new, i, size = np.zeros(len(decays), np.complex128), 0, longest
    for each in step:
        size = max(size, abs(each))
    while i < len(decays):
        x = decays[i]
        shift = complex(step[i], step[i + 1] if x.imag else 0.0) * (longest / size)
        shift *= 1 / np.sqrt(1 + shift.real**2 + shift.imag**2)
        new[i] = (x + shift) * _inverse(1 + x.conjugate() * shift)
        if x.imag:
            new[i + 1] = new[i].conjugate()
        i += 2 if x.imag else 1
    return new
