"""Choosing predictors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.selection.run import select_cells
from climreg.design.pool import Pools
from climreg.errors import check_choice
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.time.periods import Period
from climreg.labelled.time.seasons import Groups
from climreg.models.selection.candidates import term_coords
from climreg.models.selection.method import METHODS, Method
from climreg.models.selection.planning import plan_search, recorded_method
from climreg.models.selection.preparing import PreparedCandidates, TermOptions, prepare_candidates
from climreg.models.selection.result import Selection
from climreg.models.selection.settings import SelectionSettings
from climreg.models.selection.state import SelectionState
from climreg.results.options import SharedOptions, check_count
from climreg.results.recording import recorded
from climreg.results.state import CYCLE_COLUMN
from climreg.results.statistics import NOBS, STATUS, Statistic

# The arrays of a path that the search had at hand have names that start so.
_PATH = "path_"


@recorded
def select(
    y: Predictand | str,
    x: Predictors | None = None,
    *,
    pool: Pools | None = None,
    method: str = "subset",
    criterion: str | None = None,
    keep: str | Iterable[str] | None = None,
    max_terms: int | None = None,
    penalty: ArrayLike | None = None,
    l1_ratio: float = 0.5,
    folds: int = 5,
    rule: str | None = None,
    f_enter: float | None = None,
    f_leave: float | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    group: Groups | None = None,  # `recorded` acts on it
    dim: Hashable | None = None,
    trend: bool = False,
    cycle: bool | Literal["auto"] = "auto",
    lags: Mapping[str, int | Sequence[int]] | None = None,
    intercept: bool = True,
    weights: Predictand | None = None,
    errors: str = "auto",
    time: bool | None = None,
    period: Period | None = None,
    per: str = "decade",
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    regrid: str | None = None,
    level: float = 0.95,
) -> Selection:
    r"""Choose among the predictors x, in every cell of y.

    The intercept, the cycle and any trend are always in, and a model with nothing else can win. All
    candidates are compared on the same rows, so a gap in one drops that row, with a note.

    Parameters
    ----------
    y, x
        What is to be predicted and the candidates, or a formula and its table, as for `regress`.
    pool
        A field whose cells are candidates too, or a dict of several. They are named like
        "sst[lat=5, lon=190]", and cells with gaps are left out. Each pool takes one lag, by its
        name.
    method
        "subset" finds the best subset exactly. "forward", "backward" and "stepwise" move one term
        at a time, and stepwise starts empty. "ridge", "lasso" and "elastic-net" shrink.
    criterion
        For a search: "bic" (the default), "aic", "aicc", "cp", "adj_r2", "press" or "cv"; and for
        steps also "f". For a penalty: "cv"; or for ridge "gcv", its default with classical errors.
        "cv" holds out consecutive rows. "press" and "gcv" make no allowance for serial correlation.
    keep
        Terms that are forced in, and not shrunk.
    max_terms
        The most columns that a search may take, those of `keep` included.
    penalty
        One to use, or several to choose from. By default, 100 are tried.
    l1_ratio
        The lasso's share of the elastic net.
    folds
        How many runs of consecutive rows cross-validation holds out in turn. The scaling, the
        intercept and the cycle are fitted again in each fold.
    rule
        "1se" takes the largest penalty within a standard error of the best, and "min" the best.
        The default is "min" for ridge alone.
    f_enter, f_leave
        Step by these F ratios, 4 and 3.9 unless set, in place of a criterion.
    time_limit
        Seconds after which an exact search settles for the best so far, and flags it. On streamed
        or Dask input the limit holds for each block of cells.
    seed
        The seed of the bootstrap in `stability`.
    errors
        "serial", the default on a time axis, charges more for a candidate that red noise could
        mimic. "classical" gives the textbook criteria.
    lags
        As for `regress`. Each lag is a candidate of its own.
    group, dim, trend, cycle, intercept, weights, time, period, per
        As for `regress`.
    min_count, coverage, screen, regrid, level
        As for `regress`.

    Returns
    -------
    Selection
        It has no p-values, since ordinary ones would ignore the search.

    Notes
    -----
    By default the chosen model is the one with the least BIC, for n rows and k terms:

    .. math:: \text{BIC} = n \log\frac{\text{RSS}}{n} + k \log n

    See "Selection" in docs/methods.md for the other criteria, and docs/selection.md for examples.

    - In a search, the columns of a category or a polynomial move together. An interaction may enter
      without its main effects, unless they are kept. The lasso and the elastic net refuse a
      candidate with three or more levels, which they would split.
    - The exact search prunes a tree for up to 63 candidates that are fewer than the rows. Otherwise
      it visits every subset of up to `max_terms`. A search that is expected to take over an hour is
      refused, unless `time_limit` is set. "press" and "cv" cost more than the other criteria.
    - Many candidates on few rows can fit any y. Where they exceed two thirds of the rows that the
      forced terms leave in a cell, the default criterion is the extended BIC, and at most half as
      many terms as those rows are taken. A criterion that you name is never changed, and is capped
      so only once the candidates reach the number of those rows. `max_terms` overrules both caps.
    - Backward selection and "cp" need more rows than candidates.
    - A run of over 3 seconds shows its progress, and Ctrl-C stops it.

    Examples
    --------
    >>> import climreg as cr
    >>> x = {"a": [1, 2, 3, 4, 5, 6, 7, 8], "b": [1, 0, 0, 1, 1, 0, 0, 1]}
    >>> cr.select([2.1, 3.9, 6.2, 7.8, 9.9, 12.1, 13.8, 16.2], x).chosen
    ['a']
    """
    check_choice("method", method, METHODS)
    check_count("seed", seed, 0)
    options = SharedOptions(
        errors=errors,
        time=time,
        cycle=cycle,
        period=period,
        per=per,
        weights=weights,
        min_count=min_count,
        coverage=coverage,
        screen=screen,
        regrid=regrid,
        level=level,
    )
    how = Method(
        name=method,
        criterion=criterion,
        max_terms=max_terms,
        penalty=penalty,
        l1_ratio=l1_ratio,
        folds=folds,
        rule=rule,
        f_enter=f_enter,
        f_leave=f_leave,
        time_limit=time_limit,
    )
    terms = TermOptions(keep=keep, dim=dim, lags=lags, trend=trend, intercept=intercept)
    problem = prepare_candidates(y, x, pool, options, terms)

    candidates = problem.candidates
    search = plan_search(
        how, problem, n_rows=candidates.matrix.n_rows, n_searches=candidates.grid.size
    )
    state = SelectionState.extending(candidates, options=search)
    values = state.search(select_cells, time_limit=time_limit)

    settings = SelectionSettings.extending(
        problem.settings, **recorded_method(how, search), seed=int(seed), forced=problem.n_forced
    )
    return _labelled(problem, state, values, settings)


def _labelled(
    problem: PreparedCandidates,
    state: SelectionState,
    values: dict[str, Any],
    settings: SelectionSettings,
) -> Selection:
    """Sort what the search gave into the statistics, the cycle and any path."""
    n_cycle = state.matrix.spec.cycle.size
    cycle_coef = xr.Variable((CYCLE_COLUMN, *state.grid.dims), values["coef"][:n_cycle])
    of_terms = {name: values[name][n_cycle:] for name in ("selected", "coef")}
    statistics = {
        "selected": Statistic("in the chosen model", along=("term",)),
        "coef": Statistic("coefficient", units="", along=("term",)),
        "score": Statistic(f"criterion ({settings.criterion})", units=""),
        "penalty": Statistic("penalty", units=""),
        "nobs": NOBS,
        "status": STATUS,
    }
    coords = term_coords(state.names, state.units(settings.predictand_units))
    dataset = problem.prepared.label(values | of_terms, statistics, coords, settings)
    state = replace(state, cells=xr.Dataset({"cycle_coef": cycle_coef}))

    choice = Selection(dataset, state, problem.prepared.origin).finished()
    choice.path_at_hand = {
        name.removeprefix(_PATH): array for name, array in values.items() if name.startswith(_PATH)
    }
    return choice
