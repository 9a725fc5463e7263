"""Poisson, binomial and gamma regression, by Fisher's scoring."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from climreg.core.arrays import TINY, Floats, Integers, spans
from climreg.core.cells import Cells
from climreg.core.compile import helper, kernel, subroutine
from climreg.core.coverage import Coverage, is_ragged, unpack_rows
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.scored import small
from climreg.core.scored.engine import Estimator, Solved, is_constant
from climreg.core.status import Status

# The links of each family, the usual one first.
LINKS = {
    "poisson": ("log", "identity", "sqrt"),
    "binomial": ("logit", "probit", "cloglog"),
    "gamma": ("log", "inverse", "identity"),
}
# Kernels know families and links by their places here.
_FAMILIES = tuple(LINKS)
_POISSON, _BINOMIAL, _GAMMA = range(3)
_ALL_LINKS = ("log", "logit", "probit", "cloglog", "identity", "sqrt", "inverse")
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
# Pearson's estimate can be near zero where a few events lie close together.
_LEAST_DISPERSION = 0.6
# The scores of a few events are spikes, in which the serial test would see any pattern. With this
# many, it may halve a variance.
_FEW_EVENTS = 10
_SCAN_VALUES = 500_000


@dataclass(frozen=True)
class GLM(Estimator):
    """A family and its link. With `has_trials`, y counts successes, and the weights are trials.

    `keeps_all_months` turns `informative` off.
    """

    family: str
    link: str
    has_trials: bool = False
    keeps_all_months: bool = False

    @property
    def is_normal(self) -> bool:  # type: ignore[override]
        """The textbook estimates a dispersion for the gamma family alone."""
        return self.family != "gamma"

    @property
    def _is_of_events(self) -> bool:
        return self.family == "binomial" and not self.has_trials

    def shapes(self, design: Design) -> dict[str, tuple[int, ...]]:
        """Give Pearson's `dispersion`, the one that the default test uses, and the `deviance`."""
        return {"dispersion": (), "used_dispersion": (), "deviance": (), "least_inflation": ()}

    def mean(self, linear: Floats) -> Floats:
        """Undo the link. The result lies in the family's range, or is NaN."""
        with np.errstate(all="ignore"):
            match self.link:
                case "log":
                    return np.exp(linear)
                case "logit":
                    return np.asarray(special.expit(linear))
                case "probit":
                    return np.asarray(special.ndtr(linear))
                case "cloglog":
                    return np.asarray(-np.expm1(-np.exp(linear)))
                case "inverse":
                    return np.asarray(1 / np.maximum(linear, 0))
            return np.asarray(np.maximum(linear, 0) ** (2 if self.link == "sqrt" else 1))

    def variance(self, mean: Floats) -> Floats:
        """Give the variance of one value, or of one trial, at a dispersion of one."""
        if self.family == "binomial":
            return mean * (1 - mean)
        return mean**2 if self.family == "gamma" else mean

    def informative(self, y: Cells, design: Design, coverage: Coverage) -> Coverage:
        """Leave out the calendar months in which an event never happens, or always does.

        Their levels would be infinite, and the slopes would be the same.
        """
        if not design.indicators or self.family == "gamma" or self.keeps_all_months:
            return coverage
        levels = design.columns[: design.n_levels]
        most = design.root_weights**2 if self.has_trials else 1.0
        bits = np.array(coverage.bits)
        count = coverage.count.copy()
        for span in spans(y.n_cells, max(1, _SCAN_VALUES // design.n_rows)):
            series = y.gather(span)
            present = unpack_rows(bits[:, span], design.n_rows).T & (count[span, None] > 0)
            varies = (present & (series != 0)) @ levels.T > 0
            if self.family == "binomial":
                varies &= (present & ~np.isclose(series, most)) @ levels.T > 0
            kept = present & ((varies @ levels > 0) | ~varies.any(axis=1, keepdims=True))
            bits[:, span] = np.packbits(kept, axis=1, bitorder="little").T
            count[span] = kept.sum(axis=1)
        return Coverage(design.n_rows, count, bits if is_ragged(count, design.n_rows) else None)

    def solve(self, factor: Factor, series: Floats, weights: Floats) -> Solved:
        """Maximise each cell's likelihood."""
        is_whole = (series == np.rint(series)).all(axis=1)
        if self.has_trials:
            # The padding repeats a last value, and so must its trials.
            last = np.take_along_axis(weights, factor.counts[:, None] - 1, axis=1)
            weights = weights.round(9)
            series /= np.where(weights > 0, weights, last.round(9))
        flags = self._domain_flags(series)
        least_share = self._least_share(series, weights)
        n_cells = len(series)
        n_columns = factor.basis.shape[1]
        loadings = np.zeros((n_cells, n_columns))
        unit_covariance = np.zeros((n_cells, n_columns, n_columns))
        pearson, deviance = np.zeros((2, n_cells))
        codes = (_FAMILIES.index(self.family), _ALL_LINKS.index(self.link))
        outputs = (loadings, unit_covariance, pearson, deviance)
        _fit_cells(factor.basis, factor.counts, series, weights, codes, flags, outputs)

        residual_df = factor.counts - factor.kept.sum(axis=1)
        dispersion = pearson / residual_df
        used = self._used_dispersion(dispersion, is_whole, least_share)
        covariance = unit_covariance * used[:, None, None]
        textbook = unit_covariance if self.is_normal else covariance
        more = {"dispersion": dispersion, "used_dispersion": used, "deviance": deviance}
        more["least_inflation"] = least_share
        # Zeros and ones have a known dispersion, so they get back the df that the test spends on
        # it.
        spare_df = np.where(is_whole & self._is_of_events, -residual_df, np.inf)
        return Solved(loadings, covariance, textbook, series, flags, more, spare_df)

    def _domain_flags(self, series: Floats) -> Integers:
        least = series.min(axis=1)
        is_outside = least <= 0 if self.family == "gamma" else least < 0
        if self.family == "binomial":
            is_outside |= series.max(axis=1) > 1
        flags = np.where(is_constant(series), Status.CONSTANT.value, 0)
        return np.where(is_outside, Status.OUT_OF_RANGE.value, flags)

    def _least_share(self, series: Floats, weights: Floats) -> Floats:
        """Give the least share of the textbook's variance that each cell's events can vouch for."""
        n_events = np.count_nonzero((series > 0) & (weights > 0), axis=1)
        if self.family == "binomial":
            n_events = np.minimum(n_events, np.count_nonzero((series < 1) & (weights > 0), axis=1))
        return np.asarray(_FEW_EVENTS / (_FEW_EVENTS + n_events))

    def _used_dispersion(self, dispersion: Floats, is_whole: Floats, least: Floats) -> Floats:
        """Keep that of counts from falling far below one. Zeros and ones can have no other."""
        if self.family == "gamma":
            return dispersion
        of_counts = (
            1.0 if self._is_of_events else np.maximum(dispersion, least.clip(_LEAST_DISPERSION))
        )
        return np.where(is_whole, of_counts, dispersion)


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
def _fit_cells(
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
