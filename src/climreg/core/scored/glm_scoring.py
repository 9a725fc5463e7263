"""The compiled loops of Fisher's scoring, for Poisson, binomial and gamma regression."""

import math

import numpy as np

from climreg.core.arrays import TINY, Floats, Integers
from climreg.core.compile import helper, kernel, subroutine
from climreg.core.scored import small
from climreg.core.status import Status

# Kernels know families and links by their places here.
FAMILIES = ("poisson", "binomial", "gamma")
_POISSON, _BINOMIAL, _GAMMA = range(3)
ALL_LINKS = ("log", "logit", "probit", "cloglog", "identity", "sqrt", "inverse")
_LOG, _LOGIT, _PROBIT, _CLOGLOG, _IDENTITY, _SQRT, _INVERSE = range(7)
# The rows of a cell's work space.
_LINEAR, _MOVE, _SCORE, _WEIGHT, _MEAN, _WEIGHTED_VECTOR = range(6)

_MOST_STEPS = 200
_MOST_HALVINGS = 40
# A fit has converged once no linear predictor moves by more than this.
_LEAST_MOVE = 1e-8
# Where the likelihood gains less than this while some still move by that, it is rising to a limit.
_NO_GAIN = 1e-13
_STILL_MOVING = 1e-3
_SEPARATED = Status.SEPARATED.value
_NOT_CONVERGED = Status.NOT_CONVERGED.value


@helper
def _mean_and_slope(link: int, linear: float) -> tuple[float, float, float]:
    """Give the mean, one less the mean, and the mean's slope along the linear predictor."""
    if link == _LOG:
        mean = math.exp(linear)
        return mean, 1 - mean, mean
    if link == _LOGIT:
        odds = math.exp(-abs(linear))
        greater = 1 / (1 + odds)
        lesser = odds * greater
        if linear > 0:
            return greater, lesser, greater * lesser
        return lesser, greater, greater * lesser
    if link == _PROBIT:
        density = math.exp(-linear * linear / 2) / math.sqrt(2 * math.pi)
        return math.erfc(-linear / math.sqrt(2)) / 2, math.erfc(linear / math.sqrt(2)) / 2, density
    if link == _CLOGLOG:
        rate = math.exp(min(linear, 700.0))
        return -math.expm1(-rate), math.exp(-rate), rate * math.exp(-rate)
    if linear <= 0:
        return np.nan, np.nan, np.nan
    if link == _IDENTITY:
        return linear, 1 - linear, 1.0
    if link == _SQRT:
        return linear * linear, 1 - linear * linear, 2 * linear
    return 1 / linear, 1 - 1 / linear, -1 / (linear * linear)


@helper
def _linked(link: int, mean: float) -> float:
    """Give the linear predictor of a mean, or near enough to start from."""
    if link == _LOG:
        return math.log(mean)
    if link == _LOGIT:
        return math.log(mean / (1 - mean))
    if link == _PROBIT:
        return math.log(mean / (1 - mean)) / 1.8
    if link == _CLOGLOG:
        return math.log(-math.log1p(-mean))
    if link == _SQRT:
        return math.sqrt(mean)
    return mean if link == _IDENTITY else 1 / mean


@helper
def _variance(family: int, mean: float, complement: float) -> float:
    if family == _BINOMIAL:
        return max(mean * complement, TINY)
    return max(mean * mean if family == _GAMMA else mean, TINY)


@subroutine
def _score_rows(
    codes: tuple[int, int], y: Floats, weights: Floats, count: int, share: float, work: Floats
) -> float:
    """Fill in each row's score, weight and mean after a `share` of the move.

    Gives the likelihood's slope along the move there, which is NaN outside the link's range.
    """
    family, link = codes
    along_move = 0.0
    for row in range(count):
        mean, complement, slope = _mean_and_slope(
            link, work[_LINEAR, row] + share * work[_MOVE, row]
        )
        factor = weights[row] * slope / _variance(family, mean, complement)
        # Near one, the complement has the digits that the mean has lost.
        error = y[row] - 1 + complement if family == _BINOMIAL and mean > 0.5 else y[row] - mean
        work[_SCORE, row] = factor * error
        work[_WEIGHT, row] = factor * slope
        work[_MEAN, row] = mean
        along_move += factor * error * work[_MOVE, row]
    return along_move


@subroutine
def _sum_rows(
    basis: Floats, count: int, work: Floats, gradient: Floats, information: Floats
) -> None:
    """Fill in the likelihood's gradient, and the lower triangle of Fisher's information."""
    for column in range(len(basis)):
        gradient[column] = small.dot(basis[column], work[_SCORE], count)
        for row in range(count):
            work[_WEIGHTED_VECTOR, row] = basis[column, row] * work[_WEIGHT, row]
        for other in range(column + 1):
            information[column, other] = small.dot(basis[other], work[_WEIGHTED_VECTOR], count)
        if small.dot(basis[column], basis[column], count) == 0:  # aliased
            information[column, column] = 1.0


@subroutine
def _maximise(
    codes: tuple[int, int],
    basis: Floats,
    y: Floats,
    weights: Floats,
    count: int,
    loadings: Floats,
    spaces: tuple[Floats, Floats, Floats, Floats, Floats],
) -> int:
    """Move the `loadings` to the maximum, and give any flag. The work spaces are left at it."""
    work, gradient, step, information, factor = spaces
    total_weight = 0.0
    for row in range(count):
        total_weight += weights[row]
        work[_MOVE, row] = 1.0
    start = _linked(codes[1], small.dot(y, weights, count) / total_weight)
    for column in range(len(basis)):
        loadings[column] = start * small.dot(basis[column], work[_MOVE], count)
    small.combine(basis, loadings, count, work[_LINEAR])
    _score_rows(codes, y, weights, count, 0.0, work)
    # The last three links are in y's units, and the others in none.
    unit = abs(start) if codes[1] >= _IDENTITY else 1.0

    largest_move = np.inf
    for _ in range(_MOST_STEPS):
        _sum_rows(basis, count, work, gradient, information)
        if not small.factorise(information, 0.0, factor):
            return _SEPARATED if codes[0] != _GAMMA and largest_move < np.inf else _NOT_CONVERGED
        gain = small.solve(factor, gradient, step)
        small.combine(basis, step, count, work[_MOVE])
        largest_move = 0.0
        for row in range(count):
            # Far out of season a linear predictor is huge, and so is its rounding.
            size = max(unit, abs(work[_LINEAR, row]))
            largest_move = max(largest_move, abs(work[_MOVE, row]) / size)
        if largest_move < _LEAST_MOVE or (gain < 1e-5 * _NO_GAIN and largest_move < _STILL_MOVING):
            for column in range(len(basis)):
                loadings[column] += step[column]
            return 0
        if gain < _NO_GAIN and largest_move > _STILL_MOVING:
            return _SEPARATED
        # A step is too long if the likelihood falls at its end faster than it rose at its start.
        share = 1.0
        for _ in range(_MOST_HALVINGS):
            if _score_rows(codes, y, weights, count, share, work) > -0.8 * gain:
                break
            share /= 2
        for column in range(len(basis)):
            loadings[column] += share * step[column]
        for row in range(count):
            work[_LINEAR, row] += share * work[_MOVE, row]
    return _NOT_CONVERGED


@helper
def _times_log_ratio(value: float, mean: float) -> float:
    return value * math.log(value / mean) if value > 0 else 0.0


@helper
def _unit_deviance(family: int, value: float, mean: float) -> float:
    if family == _GAMMA:
        return 2 * ((value - mean) / mean - math.log(value / mean))
    if family == _POISSON:
        return 2 * (_times_log_ratio(value, mean) - (value - mean))
    return 2 * (_times_log_ratio(value, mean) + _times_log_ratio(1 - value, 1 - mean))


@kernel(
    "(f8[:, :, ::1], i8[::1], f8[:, ::1], f8[:, ::1], UniTuple(i8, 2), i8[::1],"
    " Tuple((f8[:, ::1], f8[:, :, ::1], f8[::1], f8[::1])))",
    group="generalised",
)
def fit_cells(
    bases: Floats,
    counts: Integers,
    series: Floats,
    weights: Floats,
    codes: tuple[int, int],
    flags: Integers,
    outputs: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """Fit the cells that have no flag, and overwrite their `series` with their scores."""
    loadings, covariance, pearson, deviance = outputs
    n_columns = bases.shape[1]
    work = np.empty((_WEIGHTED_VECTOR + 1, series.shape[1]))
    factor = np.empty((n_columns, n_columns))
    spaces = (work, np.empty(n_columns), np.empty(n_columns), np.empty_like(factor), factor)
    for cell in range(len(series)):
        if flags[cell]:
            continue
        pattern = min(cell, len(counts) - 1)
        count = counts[pattern]
        y = series[cell]
        basis = bases[min(cell, len(bases) - 1)]
        flags[cell] = _maximise(codes, basis, y, weights[pattern], count, loadings[cell], spaces)
        if flags[cell]:
            continue
        small.invert(factor, covariance[cell])
        for row in range(count):
            score = work[_SCORE, row]
            pearson[cell] += score * score / max(work[_WEIGHT, row], TINY)
            deviance[cell] += weights[pattern, row] * _unit_deviance(
                codes[0], y[row], work[_MEAN, row]
            )
            y[row] = score
