"""What a selection chooses among, and running the core on it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from climreg.api.problem import Problem, pose
from climreg.api.regress import model_settings
from climreg.api.request import Request
from climreg.blocks.source import Source
from climreg.blocks.split import over_cells
from climreg.blocks.watch import watched
from climreg.core.arrays import AnyArray, Floats, Scheduler, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.progress import Progress
from climreg.core.selection.options import SelectionOptions
from climreg.design.clock import YEARS_PER
from climreg.design.matrix import DesignMatrix
from climreg.design.pool import Pool, Pools, as_pools, cleaned
from climreg.design.spec import Part, Term
from climreg.design.terms import checked_lags
from climreg.errors import OptionError, check_choice, listing
from climreg.labelled import units
from climreg.labelled.align import Timeline
from climreg.labelled.inputs import Predictand, Predictors, as_predictand

Job = Callable[[Cells, Design, Sequence[Cells], Scheduler, Progress], Mapping[str, AnyArray]]
Selecting = Callable[[Cells, Design, SelectionOptions, Scheduler, Progress], Mapping[str, AnyArray]]
# From this many columns on, a plain matrix is handled whole, as a pool is.
_MANY_COLUMNS = 100


@dataclass(frozen=True)
class Candidates:
    """Y at the rows used, and the design: forced terms, other terms, then each pool's cells."""

    y: Source
    model: DesignMatrix
    pools: tuple[Pool, ...]

    @property
    def names(self) -> list[str]:
        """The names of the terms."""
        return self.model.spec.names + [name for pool in self.pools for name in pool.names]

    @property
    def predictors(self) -> list[str]:
        """The names of the variables of x."""
        plain = [name for pool in self.pools if pool.plain for name in pool.names]
        return self.model.spec.variables + plain

    @property
    def field_pools(self) -> list[Pool]:
        """The pools that are fields, whose cells make maps."""
        return [pool for pool in self.pools if not pool.plain]

    def pool_named(self, name: str | None) -> tuple[Pool, slice]:
        """Give a pool, which needs no name if it is the only one, and its place among the terms."""
        names = [str(pool.part.variable) for pool in self.pools]
        if not names:
            raise OptionError("This result was made without pool=, so there is no grid to map.")
        if name not in names and (name is not None or len(names) > 1):
            raise OptionError(f"The pools are {listing(names)}. Name one of them with pool=.")
        place = 0 if name is None else names.index(name)
        start = len(self.model.spec.terms) + sum(len(pool.columns) for pool in self.pools[:place])
        return self.pools[place], slice(start, start + len(self.pools[place].columns))

    @property
    def parts(self) -> list[Part]:
        """The variables of the terms, each at its lag, and the pools."""
        own = [part for term in self.model.spec.terms for part in term.parts]
        return own + [pool.part for pool in self.pools]

    def isel(self, cells: Mapping[Hashable, int | slice]) -> "Candidates":
        """Keep some cells of y."""
        return replace(self, y=self.y.isel(cells), model=self.model.isel(cells))

    def columns(self) -> Floats:
        """Give the shared columns (column, used row), the pools' included."""
        own = self.model.columns
        return np.vstack([own, *(pool.columns for pool in self.pools)]) if self.pools else own

    def units(self, y_units: str) -> list[str]:
        """Give the units of each term's coefficient."""
        found = [term.units for term in self.model.spec.terms]
        for pool in self.pools:
            found += [units.ratio(y_units, pool.kept.attrs["units"])] * len(pool.columns)
        return found

    def starts(self, n_forced: int) -> tuple[int, ...]:
        """Give the candidate at which each group starts, and last their number."""
        terms = self.model.spec.terms[n_forced:]
        own = [k for k, term in enumerate(terms) if not k or term.group != terms[k - 1].group]
        n_cells = sum(len(pool.columns) for pool in self.pools)
        return (*own, *range(len(terms), len(terms) + n_cells + 1))

    def run(
        self,
        job: Job,
        title: str,
        time_limit: float | None = None,
        more: Sequence[Source] = (),
        made: int = 0,
    ) -> dict[str, Any]:
        """Run a job on the cells of y and of `more`, with `made` as in `over_cells`.

        A long one shows its progress as `title`.
        """
        model, n_fields = self.model, len(self.model.fields)
        if self.pools:
            more_precision = [np.full(len(pool.columns), pool.precision) for pool in self.pools]
            precision = np.concatenate([model.precision, *more_precision])
            model = replace(model, columns=self.columns(), precision=precision)
        design_of = model.designer()

        def compute(
            cells: Sequence[Cells], _: object, schedule: Scheduler
        ) -> Mapping[str, AnyArray]:
            design, others = design_of(cells[1 : 1 + n_fields]), cells[1 + n_fields :]
            return watched(
                lambda progress: job(cells[0], design, others, schedule, progress),
                time_limit,
                # Dask's chunks run side by side, and their bars would overwrite each other.
                title=None if schedule is in_turn else title,
            )

        sizes = dict(list(self.y.variable.sizes.items())[1:])
        return over_cells(compute, [self.y, *model.fields.values(), *more], sizes, made=made)

    def select(
        self, job: Selecting, settings: SelectionOptions, time_limit: float | None, repeats: int = 1
    ) -> dict[str, Any]:
        """Run a job that makes `repeats` selections in each cell."""

        def counted(
            y: Cells, design: Design, _: object, schedule: Scheduler, progress: Progress
        ) -> Mapping[str, AnyArray]:
            progress.due = repeats * y.n_cells
            return job(y, design, settings, schedule, progress)

        return self.run(counted, "Selecting", time_limit)


@dataclass(frozen=True)
class Posed:
    """Candidates that are lined up with y, and what was decided on the way.

    Attributes
    ----------
    n_forced, n_kept
        The terms that are in every model, and those of them that `keep` named.
    attrs, notes
        For the result.
    """

    problem: Problem
    timeline: Timeline
    candidates: Candidates
    n_forced: int
    n_kept: int
    attrs: dict[str, Any]
    notes: list[str]

    @property
    def n_fixed(self) -> int:
        """The columns that are in every model."""
        return self.candidates.model.spec.cycle.size + self.n_forced

    @property
    def serial(self) -> bool:
        """Whether the errors are taken as serially correlated."""
        return bool(self.attrs["errors"] == "serial")


def pose_candidates(
    y: Predictand | str,
    x: Predictors | None,
    pool: Pools | None,
    asked: Request,
    *,
    keep: str | Iterable[str] | None,
    dim: Hashable | None,
    lags: Any,
    per: str,
    **terms: bool,
) -> Posed:
    """Read the arguments that `select` describes, and line the data up."""
    check_choice("errors", asked.errors, ["auto", "serial", "classical"])
    check_choice("per", per, YEARS_PER)
    keep = [] if keep is None else list(map(str, keep if is_list_like(keep) else [keep]))
    problem, pooled, plain = _read(y, x, pool, asked, keep=keep, dim=dim, lags=lags, **terms)
    if not problem.terms:
        raise OptionError(
            "With intercept=False, a pool needs some other term. Set trend=, or give x."
        )
    n_forced = sum(is_forced(term, keep) for term in problem.terms)
    model, timeline, notes = problem.build(per, pooled, n_forced)
    pools = []
    for part in pooled:
        given = problem.predictors[str(part.variable)]
        rows = timeline.pair(given, part.lag)[model.used]
        cells, lost = Pool.of(given, part, rows, plain=plain)
        pools.append(cells)
        notes += lost
    candidates = Candidates(asked.source(problem.y, timeline, model), model, tuple(pools))
    _, attrs = problem.asked.settings(problem.y, timeline, model, problem.variables)
    attrs |= model_settings(model, *pooled)
    forced = [term for term in model.spec.terms if is_forced(term, keep)]
    n_kept = sum(not is_forced(term, ()) for term in forced)
    return Posed(problem, timeline, candidates, len(forced), n_kept, attrs, notes)


def _read(
    y: Predictand | str,
    x: Predictors | None,
    pool: Pools | None,
    asked: Request,
    *,
    keep: Sequence[str],
    dim: Hashable | None,
    lags: Any,
    **terms: bool,
) -> tuple[Problem, list[Part], bool]:
    """Give the problem, the pools' parts, and whether a pool stands for x."""
    given, plain = as_pools(pool, dim, screen=asked.screen), False
    if (
        not given
        and x is not None
        and not isinstance(x, Mapping)
        and _is_wide_matrix(x)
        and terms["intercept"]
        and not (keep or lags or isinstance(y, str))
    ):
        matrix = cleaned(as_predictand(x, None, "x"), screen=asked.screen)
        # With a gap, x loses a row and a pool a cell.
        if np.isfinite(matrix.array.to_numpy().sum()):
            given, plain, x = {matrix.name: matrix}, True, None
    leads: dict[str, list[int]] = {}
    if given and isinstance(lags, Mapping):
        leads = checked_lags({name: lags[name] for name in given if name in lags}, list(given))
        lags = {name: each for name, each in lags.items() if name not in given} or None
    if several := [lag for lag in leads.values() if len(lag) != 1]:
        raise OptionError(f"A pool takes one lag, not {listing(several[0])}.")
    problem = pose(y, x, asked, dim=dim, lags=lags, **terms)
    problem = replace(problem, terms=_forced_first(problem.terms, keep))
    for each in problem.predictors.values():
        if each.array.size > each.rows.size and problem.y.array.ndim == 1:
            raise OptionError(
                f"{each.name} is a field, and y is one series. To choose among its cells, pass it "
                "as pool= (--pool); or average it over a region."
            )
    if taken := [name for name in given if name in problem.predictors]:
        raise OptionError(f"A pool and a predictor are both named {taken[0]!r}. Rename one.")
    parts = [Part(name, leads.get(name, [0])[0]) for name in given]
    return replace(problem, predictors={**problem.predictors, **given}), parts, plain


def is_forced(term: Term, keep: Sequence[str]) -> bool:
    """Tell whether a term is in every model: the intercept, the trend, or one that is kept."""
    variables = [part.variable for part in term.parts]
    return (
        variables in ([], [None])
        or term.group in keep
        or (len(variables) == 1 and variables[0] in keep)
    )


def _forced_first(terms: list[Term], keep: Sequence[str]) -> list[Term]:
    # Each lag of a predictor is a candidate of its own. A polynomial stays whole.
    whole = {term.group for term in terms if any(part.power > 1 for part in term.parts)}
    terms = [term if term.group in whole else replace(term, group=term.name) for term in terms]
    groups = {
        group: place for place, group in enumerate(dict.fromkeys(term.group for term in terms))
    }
    for name in keep:
        if name not in groups and not any(
            [part.variable for part in term.parts] == [name] for term in terms
        ):
            raise OptionError(
                f"keep= names {name!r}, which is not a term. The terms are {listing(groups)}."
            )
    return sorted(terms, key=lambda term: (not is_forced(term, keep), groups[term.group]))


def _is_wide_matrix(x: object) -> bool:
    if isinstance(x, pd.DataFrame):
        plain = x.columns.is_unique and x.columns.inferred_type == "string"
        return (
            x.shape[1] >= _MANY_COLUMNS and plain and all(dtype == np.float64 for dtype in x.dtypes)
        )
    return (
        type(x) is np.ndarray
        and x.ndim == 2
        and x.shape[1] >= _MANY_COLUMNS
        and x.dtype.kind == "f"
    )
