"""The Theil-Sen slope and its rank test.

With a cycle of months, only values of one calendar month are paired and ranked together (the
seasonal Kendall test). A cycle of harmonics is fitted by least squares and subtracted first.
"""

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.linear.regression import CELL_STATISTICS, FitOptions, fit_cells
from climreg.core.ranks import ranks_within
from climreg.core.sen.slopes import MOST_LISTED, Slopes
from climreg.core.serial import sandwich
from climreg.core.status import UNFITTED, Status
from climreg.core.student import t_pvalue

# Sen's interval at 95% is what measures the slope's standard error.
_Z95 = float(special.ndtri(0.975))
_LEAST_TIED = 5
_CLEAR_P = 0.05


_FOUND = ("slope", "intercept", "stderr", "skew", "tvalue", "df", "pvalue", "tied")


def fit_sen(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler = in_turn
) -> dict[str, AnyArray]:
    """Fit a trend, which is the design's last column. Gives what `fit_cells` does, and `skew`.

    `skew` (term, cell) moves the centre of an interval by so much for each critical value.
    """
    results = fit_cells(y, design, FitOptions("classical", options.min_count), schedule)
    n_levels = design.n_cycle * design.indicators
    shapes = dict.fromkeys(_FOUND, ())
    sizes = design.columns[:n_levels].sum(axis=1) if n_levels else np.array([design.n_rows])
    space = min(MOST_LISTED, int(sizes @ (sizes - 1)) // 2) + 8 * design.n_rows
    found = Fitted(design, options.errors, results).revisit(
        lambda visit: _fit_batch(visit, y),
        {**shapes, "levels": (n_levels,)},
        schedule,
        per_cell=space,
    )
    blank, status = np.full(y.n_cells, np.nan), results["status"]
    if options.errors == "serial":
        status |= sandwich.flags(results["nobs"], results["df"][-1]) * (status & UNFITTED == 0)
    tied = (found["tied"] == 1) & (status & Status.CONSTANT == 0)
    status[tied] |= Status.MOSTLY_TIED
    found["slope"][tied] = found["intercept"][tied] = np.nan
    untested = tied | (status & (Status.TOO_SHORT_TO_TEST | Status.CONSTANT) != 0)
    for name in ("stderr", "skew", "tvalue", "df", "pvalue"):
        results[name] = np.stack([blank, np.where(untested, np.nan, found[name])])
    results["coef"] = np.stack([found["intercept"], found["slope"]])
    if n_levels:
        results["cycle_coef"] = np.nan_to_num(found["levels"] - found["intercept"])
    return results | dict.fromkeys(CELL_STATISTICS, blank)


def _fit_batch(visit: FittedBatch, y: Cells) -> dict[str, Floats]:
    design, n = visit.fitted.design, int(visit.factor.counts[0])
    rows, values = visit.batch.rows[:, :n], visit.batch.take(y)[:, :n]
    tied = _is_mostly_tied(values)
    times, groups = design.columns[-1].take(rows), np.zeros(rows.shape, np.int64)
    if design.indicators:
        groups = design.columns[: design.n_cycle].argmax(axis=0).take(rows)
    elif design.n_cycle:
        cycle = design.columns[: design.n_cycle].take(rows, axis=1).swapaxes(0, 1)
        values = values - (visit.of("cycle_coef") @ cycle).reshape(values.shape)
    ranked, variance = ranks_within(values, groups)
    slopes = Slopes(times, values, groups)
    reach = _Z95 * np.sqrt(variance)
    places = [(slopes.count - 1) // 2, slopes.count // 2]
    places += [np.round((slopes.count - reach) / 2) - 1, np.round((slopes.count + reach) / 2)]
    below, above, low, high = slopes.ordered(np.stack(np.broadcast_arrays(*places), axis=1)).T
    slope = (below + above) / 2
    detrended = values - slope[:, None] * times
    levels = _medians(detrended, groups, design.n_cycle if design.indicators else 1)
    score = slopes.score()
    tvalue = (score - np.sign(score)) / np.sqrt(variance)
    inflation, df, pvalue = (
        np.ones(len(values)),
        np.full(len(values), np.inf),
        2 * special.ndtr(-np.abs(tvalue)),
    )
    if visit.test is not None:
        tvalue, inflation, df = _serial_test(visit, ranked, ranks_within(detrended, groups)[0])
        pvalue = t_pvalue(tvalue, df)
    found = {
        "slope": slope,
        "intercept": np.nansum(levels, axis=1) / np.count_nonzero(~np.isnan(levels), axis=1),
        "levels": levels[:, : design.n_cycle * design.indicators],
        "stderr": inflation * (high - low) / (2 * _Z95),
        "skew": inflation * ((high + low) / 2 - slope) / _Z95,
        "tvalue": tvalue,
        "df": df,
        "pvalue": pvalue,
        # So too where whole months are dry: the slope collapses to zero although the ranks rise.
        "tied": tied | ((low == 0) & (high == 0) & (pvalue < _CLEAR_P)),
    }
    return {name: each.reshape(*visit.layout, *each.shape[1:]) for name, each in found.items()}


def _is_mostly_tied(values: Floats) -> Booleans:
    """Tell which series (cell, row) rest on a limit, such as no rain, for half of their rows.

    Pairs of those rows have a slope of zero, and are so many that the median is among them.
    """
    at_low, at_high = (
        np.count_nonzero(values == end(values, axis=1, keepdims=True), axis=1)
        for end in (np.min, np.max)
    )
    return np.asarray(np.maximum(at_low, at_high) >= max(_LEAST_TIED, values.shape[1] / 2))


def _serial_test(
    visit: FittedBatch, ranked: Floats, detrended: Floats
) -> tuple[Floats, Floats, Floats]:
    """Give the t of the ranks' trend, the inflation of its standard error, and df.

    The inflation comes from the ranks of the residuals: those of a steep trend hide the noise.
    """
    assert visit.test is not None
    basis, n = visit.factor.unpadded_basis, ranked.shape[1]

    def split(series: Floats) -> tuple[Floats, Floats]:
        series = series.reshape(*visit.layout, n)
        loadings = series @ basis.swapaxes(1, 2)
        return loadings[..., -1].ravel(), (series - loadings @ basis).reshape(-1, n)

    along, left = split(ranked)
    contrast = np.broadcast_to(np.eye(basis.shape[1])[-1:], (len(basis), 1, basis.shape[1]))
    power = visit.test.spectrum.power(split(detrended)[1])
    relative, df = visit.test.t_test(power, visit.test.contrasts(contrast, np.array([False])))
    # Ranks in perfect order are given the residual of one swap, not a t of infinity.
    tvalue = along / (np.sqrt(np.maximum(np.vecdot(left, left), 2 / n**2)) * relative[:, 0])
    return tvalue, (relative.reshape(visit.layout) * np.sqrt(visit.free)).ravel(), df[:, 0]


def _medians(values: Floats, groups: Integers, n_groups: int) -> Floats:
    order = np.lexsort((values, np.broadcast_to(groups, values.shape)), axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    sizes = (groups[..., None] == np.arange(n_groups)).sum(axis=1)
    ends = np.cumsum(sizes, axis=1)
    middles = [
        np.clip(ends - half, 0, values.shape[1] - 1) for half in ((sizes + 1) // 2, sizes // 2 + 1)
    ]
    below, above = (np.take_along_axis(ordered, each, axis=1) for each in middles)
    return np.where(sizes > 0, (below + above) / 2, np.nan)
