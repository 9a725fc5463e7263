"""The result of a selection."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.arrays import Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.progress import Progress
from climreg.core.selection.options import SelectionOptions
from climreg.core.selection.resampling import draw_rows, held_out_variance, stability_cells
from climreg.core.selection.run import path_cells
from climreg.core.selection.subsets import STEPPING, expected_seconds
from climreg.design.pool import Pools
from climreg.errors import OptionError, listing
from climreg.labelled.inputs import Predictors
from climreg.models.selection import path, prediction
from climreg.models.selection.candidates import with_terms_for_saving, with_terms_restored
from climreg.models.selection.new_rows import NewValues
from climreg.models.selection.planning import check_duration
from climreg.models.selection.settings import SelectionSettings
from climreg.models.selection.state import Search, SelectionState
from climreg.results.kernel import Arrays
from climreg.results.modelled import Modelled
from climreg.results.options import check_count
from climreg.results.result import Result
from climreg.results.statistics import Statistic, of_term

# A selection is quick with up to so many values of candidates, and an exact search this short.
_QUICK_VALUES = 30_000
_QUICK_SECONDS = 0.01
_STABILITY = {
    "frequency": Statistic("share of resamples that choose it", along=("term",)),
    "chance": Statistic("that share, with no link to y", along=("term",)),
}


class Selection(Modelled[SelectionSettings, SelectionState]):
    """The predictors chosen in every cell of y. It has no p-values: they would ignore the search.

    Attributes
    ----------
    selected, coef : (term, ...)
        A term that is left out has a coefficient of zero.
    score, penalty, nobs, status : (...)
        `score` is the criterion of the chosen model.
    """

    settings_type = SelectionSettings
    state_type = SelectionState
    # The arrays of a path that the search made on its way. The first call of `path` takes them.
    path_at_hand: Mapping[str, Any] | None = None

    def __getitem__(self, term: str) -> xr.DataArray:
        """Give one term's coefficient, with its units as an attribute."""
        if term in self.terms:
            return of_term(self.dataset["coef"], term, self.settings.predictand)
        if term in self.dataset:
            return self.dataset[term]
        raise OptionError(
            f"The selection has no term {term!r}. Its terms are {listing(self.terms)}."
        )

    @property
    def terms(self) -> list[str]:
        """The names of all terms, chosen or not."""
        return self.state.names

    @property
    def chosen(self) -> list[str]:
        """The terms that are in the model of any cell, but for the intercept."""
        first = int(self.state.matrix.spec.intercept)
        anywhere = self.selected.any(self.status.dims).to_numpy()
        terms = self.terms
        return [terms[place] for place in np.flatnonzero(anywhere) if place >= first]

    @property
    def predictors(self) -> list[str]:
        """The names of the variables of x."""
        return self.state.predictors

    @property
    def is_quick(self) -> bool:
        """Whether one selection is likely to take only some milliseconds."""
        options = self.state.options
        n_rows = self.settings.rows
        if n_rows * options.starts[-1] > _QUICK_VALUES:
            return False
        if options.method != "subset":
            return True
        return expected_seconds(options, n_rows - options.n_fixed) <= _QUICK_SECONDS

    def path(self, n_best: int = 1) -> xr.Dataset:
        """Give the models that were compared.

        Returns
        -------
        xarray.Dataset
            For "subset", the `n_best` of each `size` by `rank`; for stepwise methods, each `step`:
            `selected`, `score`, and `r2` of what the forced terms leave. For a penalised method,
            at each `step`: `penalty`, `coef`, `selected`, `score` and `score_stderr`.
        """
        check_count("n_best", n_best, 1)
        options = replace(self.state.options, n_best=int(n_best))
        if n_best > 1 and options.method != "subset":
            raise OptionError(
                "n_best= goes with method='subset'. Other paths have one model a step."
            )
        if not self.lazy:
            path.check_path_size(options, self.status.size)
        if self.path_at_hand:
            values = {**self.path_at_hand, "status": self.status.data}
            self.path_at_hand = None  # the caller now owns these arrays
        else:
            state = replace(self.state, options=options)
            values = state.search(path_cells, time_limit=self.settings.time_limit)
        models = self._label(
            path.path_values(values, options),
            path.path_statistics(options),
            path.path_coords(options),
        )
        if options.method not in STEPPING or self.lazy:
            return models
        n_steps_taken = int(models["score"].notnull().any(self.status.dims).sum())
        return models.isel(step=slice(max(1, n_steps_taken)))

    def stability(self, replicates: int = 200, *, block: int | None = None) -> xr.Dataset:
        """Give how often a block bootstrap chooses each candidate: `frequency`, beside `chance`.

        `chance` is the same with the candidates shifted in time, which unlinks them from y and
        keeps the memory of both. `block` is in rows: by default the root of their number under
        serial errors, else 1.
        """
        spec = self.state.matrix.spec
        n_rows = self.state.matrix.n_rows
        if block is None:
            block = round(math.sqrt(n_rows)) if self.state.options.serial else 1
        check_count("replicates", replicates, 1)
        check_count("block", block, 1)
        if 2 * block > n_rows:
            raise OptionError(f"block={block} is over half of the {n_rows} rows. Shorten it.")
        rows_a_year = spec.clock.steps_per_year if spec.cycle.size and spec.clock else 1
        draws = draw_rows(n_rows, block, rows_a_year, replicates, self.settings.seed)
        values = self._repeat(functools.partial(_resample, draws), 2 * replicates)
        return self._label(values, _STABILITY, {}).assign_attrs(replicates=replicates, block=block)

    def predict(
        self,
        x: Predictors | None = None,
        level: float | None = None,
        *,
        pool: Pools | None = None,
        at: Any = None,
        weights: ArrayLike = 1.0,
    ) -> xr.Dataset:
        """Predict y at each row of x and `pool`; by default, at the rows that were used.

        Gives `mean`, `extrapolated`, and `lower` and `upper` for a new observation. Their width
        is that of the errors in held-out folds, with the selection redone for each. Only the
        chosen predictors are needed. `Fit.predict` describes `at` and `weights`.
        """
        level = self._level(level)
        new = NewValues(x, pool, at)
        return prediction.predict(
            self.state, self.dataset, new, self._held_out_variance, level=level, weights=weights
        )

    def on_pool(
        self, values: xr.DataArray | None = None, *, pool: str | None = None
    ) -> xr.DataArray:
        """Put something along `term`, by default `coef`, on the grid of the pool (named)."""
        cells, _ = self.state.pool_named(pool)
        if values is None:
            values = self.dataset["coef"]
        of_pool = values.sel(term=cells.names).transpose("term", ...)
        return cells.on_grid(of_pool.drop_vars(["term", "units"]))

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Result[Any]:
        """Undo `_saved_dataset` and `_saved_state`."""
        dataset = with_terms_restored(dataset)
        return super().restore(dataset.assign(selected=dataset["selected"].astype(np.bool_)), state)

    def _saved_dataset(self) -> xr.Dataset:
        return with_terms_for_saving(self.dataset.assign(selected=self.selected.astype(np.int8)))

    @functools.cached_property
    def _held_out_variance(self) -> xr.Variable:
        values = self._repeat(held_out_variance, self.state.options.folds)
        return xr.Variable(self.status.dims, values["variance"])

    def _repeat(self, search: Search, repeats: int) -> dict[str, Any]:
        """Make the selection again, `repeats` times in each cell, unless that would not end."""
        options = self.state.options
        time_limit = self.settings.time_limit
        n_free_rows = self.settings.rows - options.n_fixed
        check_duration(options, n_free_rows, repeats * self.status.size, time_limit)
        return self.state.search(search, time_limit=time_limit, repeats=repeats)

    def _label(
        self,
        values: Mapping[str, Any],
        statistics: Mapping[str, Statistic],
        coords: Mapping[str, Any],
    ) -> xr.Dataset:
        """Label arrays whose terms are the candidates, without the forced terms."""
        candidates = self.dataset["term"][self.settings.forced :]
        terms = {"term": candidates.to_index(), "units": candidates["units"].variable}
        return self.state.label(self.dataset, values, statistics, {**coords, **terms})


def _resample(
    draws: Any,
    y: Cells,
    design: Design,
    options: SelectionOptions,
    schedule: Scheduler,
    progress: Progress,
) -> Arrays:
    return stability_cells(y, design, options, draws, schedule, progress)
