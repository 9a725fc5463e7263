"""The Theil-Sen slope and its rank test. See "The Theil-Sen trend" in docs/methods.md.

With a cycle of months, only values of one calendar month are paired and ranked together (the
seasonal Kendall test), and each month is a *group*. Otherwise all rows make one group. A cycle of
harmonics is fitted by least squares and subtracted first.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Booleans, Floats, Scheduler, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.linear.regression import CELL_STATISTICS, FitOptions, fit_cells
from climreg.core.sen.groups import Groups
from climreg.core.sen.slopes import Slopes
from climreg.core.serial import sandwich
from climreg.core.status import Status, has_flag, is_fitted
from climreg.core.student import t_pvalue

# Sen's interval at 95% is what measures the slope's standard error.
_Z95 = float(special.ndtri(0.975))
# A series is mostly tied only if at least this many values are.
_LEAST_TIED = 5
# Below this p the ranks clearly have a trend, whatever the slope says.
_CLEAR_P = 0.05
# A cell has about this many copies of its series in use at once.
_WORKING_SERIES = 3
# Sen's interval seldom reaches this many standard errors from the slope of least squares.
_LIKELY_REACH = 4

_TEST_STATISTICS = ("stderr", "skew", "tvalue", "df", "pvalue")


class _RankTest(NamedTuple):
    """The test of each cell's trend. `widening` is the factor on Sen's interval."""

    tvalue: Floats
    df: Floats
    pvalue: Floats
    widening: Floats


def fit_sen(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler = in_turn
) -> dict[str, AnyArray]:
    """Fit a trend, which is the design's last column. Gives what `fit_cells` does, and `skew`.

    `skew` (term, cell) moves the centre of an interval by so much for each critical value. The
    intercept has no test, and the `CELL_STATISTICS` are NaN.
    """
    # Least squares gives each cell's rows, its status and its cycle of harmonics.
    results = fit_cells(y, design, FitOptions("classical", options.min_count), schedule)
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
        ("slope", "intercept", "tied", *_TEST_STATISTICS), ()
    )
    shapes["levels"] = (design.n_levels,)
    sen = Fitted(design, options.errors, results).revisit(
        lambda fits: _fit_batch(fits, y),
        shapes,
        schedule,
        per_cell=_WORKING_SERIES * design.n_rows,
        keeps_weights=False,
    )

    status = results["status"]
    if options.errors == "serial":
        residual_df = results["df"][-1]
        status |= np.where(is_fitted(status), sandwich.flags(results["nobs"], residual_df), 0)
    tied = (sen["tied"] == 1) & ~has_flag(status, Status.CONSTANT)
    status[tied] |= Status.MOSTLY_TIED
    sen["slope"][tied] = np.nan
    sen["intercept"][tied] = np.nan
    untested = tied | has_flag(status, Status.TOO_SHORT_TO_TEST | Status.CONSTANT)

    blank = np.full(y.n_cells, np.nan)
    results["coef"] = np.stack([sen["intercept"], sen["slope"]])
    for name in _TEST_STATISTICS:
        results[name] = np.stack([blank, np.where(untested, np.nan, sen[name])])
    if design.n_levels:
        results["cycle_coef"] = np.nan_to_num(sen["levels"] - sen["intercept"])
    return results | dict.fromkeys(CELL_STATISTICS, blank)


def _fit_batch(fits: FittedBatch, y: Cells) -> dict[str, Floats]:
    """Give a batch's lines and their tests, as (design, cell, ...)."""
    design = fits.design
    values = np.ascontiguousarray(fits.batch.take(y)[:, : fits.n_rows])
    mostly_tied = _is_mostly_tied(values)
    times = design.columns[-1].take(fits.rows)
    labels = np.zeros(fits.rows.shape, np.int64)
    if design.indicators:
        labels = design.columns[: design.n_cycle].argmax(axis=0).take(fits.rows)
    elif design.n_cycle:
        harmonics = design.columns[: design.n_cycle].take(fits.rows, axis=1).swapaxes(0, 1)
        values = values - (fits.statistic("cycle_coef") @ harmonics).reshape(values.shape)

    groups = Groups.of(times, labels, n_groups=max(1, design.n_levels))
    ranking = groups.rank(values)
    score_stderr = np.sqrt(ranking.score_variance)
    slopes = Slopes(times, values, groups)
    places = _places_of_median_and_interval(slopes.n_pairs, score_stderr)
    found, score = slopes.order_statistics(places, _likely_brackets(fits))
    below_middle, above_middle, low, high = found.T
    slope = (below_middle + above_middle) / 2
    detrended = groups.rank(values - slope[:, None] * times)
    levels = detrended.medians

    if fits.serial_test is None:
        test = _mann_kendall(score, score_stderr)
    else:
        test = _serial_rank_test(fits, ranks=ranking.ranks, detrended_ranks=detrended.ranks)
    # Ties also hide the slope where whole months are dry: it is zero although the ranks rise.
    collapsed = (low == 0) & (high == 0) & (test.pvalue < _CLEAR_P)

    results = {
        "slope": slope,
        "intercept": np.nansum(levels, axis=1) / np.count_nonzero(~np.isnan(levels), axis=1),
        "levels": levels[:, : design.n_levels],
        "stderr": test.widening * (high - low) / (2 * _Z95),
        "skew": test.widening * ((high + low) / 2 - slope) / _Z95,
        "tvalue": test.tvalue,
        "df": test.df,
        "pvalue": test.pvalue,
        "tied": mostly_tied | collapsed,
    }
    return {name: fits.by_design(result) for name, result in results.items()}


def _is_mostly_tied(values: Floats) -> Booleans:
    """Tell which series (cell, row) rest on a limit, such as no rain, for half of their rows.

    Pairs of those rows have a slope of zero, and are so many that the median is among them.
    """
    n_lowest = np.count_nonzero(values == values.min(axis=1, keepdims=True), axis=1)
    n_highest = np.count_nonzero(values == values.max(axis=1, keepdims=True), axis=1)
    return np.asarray(np.maximum(n_lowest, n_highest) >= max(_LEAST_TIED, values.shape[1] / 2))


def _places_of_median_and_interval(n_pairs: Floats, score_stderr: Floats) -> Floats:
    """Give the places (cell, 4) of the two middle slopes, and of the ends of Sen's 95% interval."""
    n_within = _Z95 * score_stderr
    places = np.broadcast_arrays(
        (n_pairs - 1) // 2,
        n_pairs // 2,
        np.round((n_pairs - n_within) / 2) - 1,
        np.round((n_pairs + n_within) / 2),
    )
    return np.stack(places, axis=1)


def _likely_brackets(fits: FittedBatch) -> Floats:
    """Give slopes (cell, 2) that are likely to lie on either side of Sen's interval."""
    slope = fits.statistic("coef")[..., -1:].reshape(-1, 1)
    stderr = fits.statistic("stderr")[..., -1:].reshape(-1, 1)
    return np.asarray(slope + stderr * [-_LIKELY_REACH, _LIKELY_REACH])


def _mann_kendall(score: Floats, score_stderr: Floats) -> _RankTest:
    """Refer Kendall's score (cell,) to the normal law, with a correction for continuity."""
    z = (score - np.sign(score)) / score_stderr
    return _RankTest(
        tvalue=z,
        df=np.full(len(z), np.inf),
        pvalue=2 * special.ndtr(-np.abs(z)),
        widening=np.ones(len(z)),
    )


def _serial_rank_test(fits: FittedBatch, *, ranks: Floats, detrended_ranks: Floats) -> _RankTest:
    """Regress the ranks (cell, row) on time, and apply the serial test to that trend.

    The noise is judged from the ranks of the residuals, since those of a steep trend hide it.
    """
    test = fits.serial_test
    assert test is not None
    basis = fits.factor.unpadded_basis
    n_designs, n_columns, n_rows = basis.shape

    def regress(series: Floats) -> tuple[Floats, Floats]:
        """Give the loading (cell,) on the trend's basis vector, and the residuals (cell, row)."""
        series = fits.by_design(series)
        loadings = series @ basis.swapaxes(1, 2)
        return loadings[..., -1].ravel(), (series - loadings @ basis).reshape(-1, n_rows)

    trend_loading, residuals = regress(ranks)
    _, noise = regress(detrended_ranks)
    on_trend = np.broadcast_to(np.eye(n_columns)[-1:], (n_designs, 1, n_columns))
    may_drift = np.array([False])
    relative_stderr, df = test.t_test(
        test.spectrum.power(noise), test.contrasts(on_trend, may_drift)
    )
    relative_stderr = relative_stderr.ravel()
    df = df.ravel()
    # Ranks in perfect order are given the residual of one swap, not a t of infinity.
    rss = np.maximum(np.vecdot(residuals, residuals), 2 / n_rows**2)
    tvalue = trend_loading / (np.sqrt(rss) * relative_stderr)
    # Under white noise, the relative standard error is one over the root of the residual df.
    widening = fits.by_design(relative_stderr) * np.sqrt(fits.residual_df)
    return _RankTest(tvalue=tvalue, df=df, pvalue=t_pvalue(tvalue, df), widening=widening.ravel())
