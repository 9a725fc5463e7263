"""Choosing predictors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from pandas.api.types import is_list_like

from climreg.api.candidates import Candidates, is_forced, pose_candidates
from climreg.api.regress import model_settings
from climreg.api.request import Request
from climreg.api.select_options import Method, check_count, check_feasible
from climreg.api.selection import Selection
from climreg.core.select.selection import select_cells
from climreg.core.select.settings import PENALISED, Settings
from climreg.errors import OptionError, check_choice
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.metadata import STATUS_ATTRS, described, labelled_result
from climreg.labelled.model import YEARS_PER
from climreg.labelled.pool import Pool
from climreg.labelled.recipe import Recipe
from climreg.labelled.state import FitState
from climreg.labelled.time import Period


def select(
    y: Predictand | str,
    x: Predictors | None = None,
    *,
    pool: Predictand | None = None,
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
    screen: bool = True,
    level: float = 0.95,
) -> Selection:
    """Choose among the predictors x, in every cell of y.

    The intercept, the cycle and a trend are always in. `regress` describes the options that are
    not listed here.

    Parameters
    ----------
    pool
        A field whose cells are candidates too. Those with gaps are left out.
    method
        "subset" finds the best subset exactly. "forward", "backward" and "stepwise" move one term
        at a time. "ridge", "lasso" and "elastic-net" shrink.
    criterion
        For a search: "bic" (the default), "aic", "aicc", "cp", "adj_r2", "press" or "cv"; and for
        steps also "f". For a penalty: "cv"; or for ridge "gcv", its default with classical errors.
    keep
        Terms that are forced in, and not shrunk.
    max_terms
        The most columns that a search may take, those of `keep` included.
    penalty
        One to use, or several to choose from. By default, 100 are tried.
    l1_ratio
        The lasso's share of the elastic net.
    folds
        How many runs of consecutive rows cross-validation holds out in turn.
    rule
        "1se" takes the largest penalty within a standard error of the best, and "min" the best.
        The default is "min" for ridge alone.
    f_enter, f_leave
        Step by these F ratios, 4 and 3.9 unless set, in place of a criterion.
    time_limit
        Seconds after which an exact search settles for the best so far, and flags it.
    seed
        Of the bootstrap in `stability`.
    errors
        "serial", the default on a time axis, charges more for a candidate that red noise could
        mimic. "classical" gives the textbook criteria.

    Examples
    --------
    >>> x = {"a": [1, 2, 3, 4, 5, 6, 7, 8], "b": [1, 0, 0, 1, 1, 0, 0, 1]}
    >>> select([2.1, 3.9, 6.2, 7.8, 9.9, 12.1, 13.8, 16.2], x).chosen
    ['a']
    """
    check_choice("errors", errors, ["auto", "serial", "classical"])
    check_choice("per", per, YEARS_PER)
    check_count("seed", seed, 0)
    asked = Request(errors, time, cycle, period, min_count, screen, 0.05, level, weights)
    how = Method(
        method, criterion, max_terms, penalty, l1_ratio, folds, rule, f_enter, f_leave, time_limit
    )
    keep = [] if keep is None else list(map(str, keep if is_list_like(keep) else [keep]))
    problem, pooled, plain = pose_candidates(
        y, x, pool, asked, keep=keep, dim=dim, lags=lags, trend=trend, intercept=intercept
    )
    if not problem.terms:
        raise OptionError(
            "With intercept=False, a pool needs some other term. Set trend=, or give x."
        )
    predictand, (model, timeline, notes) = problem.y, problem.build(per, pooled)
    cells = None
    if pooled:
        given = problem.predictors[str(pooled.variable)]
        cells, lost = Pool.of(
            given, pooled, timeline.pair(given, pooled.lag)[model.used], plain=plain
        )
        notes += lost
    candidates = Candidates(asked.source(predictand, timeline, model), model, cells)
    chosen_errors, attrs = problem.asked.settings(predictand, timeline, model, problem.variables)
    recipe, n_rows = model.recipe, len(model.weights)
    forced = [term for term in recipe.terms if is_forced(term, keep)]
    n_kept = sum(not is_forced(term, ()) for term in forced)
    settings = how.settings(
        recipe.cycle.size + len(forced),
        n_kept,
        candidates.starts(len(forced)),
        n_rows,
        serial=chosen_errors == "serial",
        min_count=min_count,
    )
    _check_candidates(recipe, settings)
    if settings.criterion == "cv" and folds > max(5, n_rows):
        raise OptionError(f"folds={folds} is more than the {n_rows} rows. Lower it.")
    n_free = n_rows - settings.n_fixed + (recipe.cycle.kind == "months")
    check_feasible(settings, n_free, predictand.grid.size, time_limit)
    if settings.crowded(n_free):
        extended = ", and BIC is extended by 2 log(candidates) for each" * settings.extensible
        notes.append(
            "So many candidates could fit almost any y on these rows. At most "
            f"{settings.largest(n_free)} "
            f"are taken{extended}. Set max_terms to overrule this."
        )
    del attrs["alpha"]
    attrs |= model_settings(model, *[pooled] if pooled else []) | _recorded(settings, how)
    attrs |= {"seed": int(seed), "forced": len(forced), "notes": "\n".join(dict.fromkeys(notes))}
    found, grid = candidates.run(select_cells, settings, time_limit), predictand.grid
    variables = {
        "selected": (
            ("term",),
            found["selected"][recipe.cycle.size :],
            described("in the chosen model"),
        ),
        "coef": (("term",), found["coef"][recipe.cycle.size :], described("coefficient", "")),
        "score": ((), found["score"], described(f"criterion ({settings.criterion})", "")),
        "penalty": ((), found["penalty"], described("penalty", "")),
        "nobs": ((), found["nobs"], described("number of values used")),
        "status": ((), found["status"], STATUS_ATTRS),
    }
    coords = {
        "term": pd.Index(candidates.names, dtype=object),
        "units": ("term", np.array(candidates.units(predictand.units), str)),
    }
    dataset = labelled_result(predictand, variables, coords, attrs)
    kept = {
        "cycle_coef": (("climreg_cycle_column", *grid.dims), found["coef"][: recipe.cycle.size]),
        "n_markers": (grid.dims, found["n_markers"]),
    }
    state = FitState(model, predictand.dim, xr.Dataset(kept))
    path = {
        name.removeprefix("path_"): each for name, each in found.items() if name.startswith("path_")
    }
    return Selection(
        state.with_marker_note(dataset), state, candidates, settings, problem.files, path
    )


def _check_candidates(recipe: Recipe, settings: Settings) -> None:
    if not settings.starts[-1]:
        raise OptionError(
            "There is nothing to choose among. Give x or pool= a predictor that is not in keep=."
        )
    if settings.method not in PENALISED or not settings.l1_ratio:
        return
    for name, places in recipe.groups.items():
        is_candidate = places[0] >= settings.n_fixed - recipe.cycle.size
        if (
            is_candidate
            and len(places) > 1
            and any(part.level for part in recipe.terms[places[0]].parts)
        ):
            raise OptionError(
                f"The {settings.method} would split the levels of {name}, in a way that depends on "
                "which comes first. "
                "Put it in keep=, or use the method 'subset', 'stepwise' or 'ridge'."
            )


def _recorded(settings: Settings, how: Method) -> dict[str, Any]:
    by_f, validated = settings.criterion == "f", settings.criterion == "cv"
    optional = {
        "max_terms": how.max_terms,
        "time_limit": how.time_limit,
        "l1_ratio": settings.l1_ratio if settings.method == "elastic-net" else None,
        "folds": settings.folds if validated else None,
        "rule": settings.rule if validated and settings.method in PENALISED else None,
        "f_enter": settings.f_enter if by_f else None,
        "f_leave": settings.f_leave if by_f else None,
    }
    given = {key: value for key, value in optional.items() if value is not None}
    return {"method": settings.method, "criterion": settings.criterion} | given
