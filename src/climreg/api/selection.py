"""The result of a selection."""

import dataclasses
import json
import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.api.candidates import Candidates, Selecting
from climreg.api.result import MOST_NAMED, UNKNOWN, Origin, Result
from climreg.api.select_options import check_count, check_duration
from climreg.api.selection_prediction import predict
from climreg.blocks.source import Source
from climreg.blocks.split import materialised
from climreg.core.arrays import AnyArray, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.progress import Progress
from climreg.core.selection.options import PENALISED, SelectionOptions
from climreg.core.selection.resampling import draw_rows, held_out_variance, stability_cells
from climreg.core.selection.run import path_cells
from climreg.core.selection.subsets import expected_seconds
from climreg.design.pool import Pools, pools_from_dataset, pools_to_dataset
from climreg.design.state import FitState
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.inputs import Predictors
from climreg.labelled.metadata import STATUS_ATTRS, described
from climreg.show import selection_text
from climreg.show.text import Text

_MOST_PATH_VALUES = 10**9
_QUICK_VALUES = 30_000


class Selection(Result):
    """The predictors chosen in every cell of y. It has no p-values: they would ignore the search.

    Attributes
    ----------
    selected, coef : (term, ...)
        A term that is left out has a coefficient of zero.
    score, penalty, nobs, status : (...)
        `score` is the criterion of the chosen model.
    """

    def __init__(
        self,
        dataset: xr.Dataset,
        state: FitState,
        candidates: Candidates,
        settings: SelectionOptions,
        origin: Origin = UNKNOWN,
        path: Mapping[str, AnyArray] | None = None,
    ) -> None:
        super().__init__(dataset, origin)
        self._fit_state, self._candidates, self._settings = state, candidates, settings
        self._path = path
        self._variance: xr.Variable | None = None

    @property
    def terms(self) -> list[str]:
        """The names of all terms, chosen or not."""
        return self._candidates.names

    @property
    def chosen(self) -> list[str]:
        """The terms that are in the model of any cell, but for the intercept."""
        first, marks = (
            int(self._fit_state.matrix.spec.intercept),
            self.selected.any(self.status.dims).to_numpy(),
        )
        return [name for name, mark in zip(self.terms[first:], marks[first:], strict=True) if mark]

    @property
    def predictors(self) -> list[str]:
        """The names of the variables of x."""
        return self._candidates.predictors

    @property
    def is_quick(self) -> bool:
        """Whether one selection is likely to take only some milliseconds."""
        settings, n_rows = self._settings, self.dataset.attrs["rows"]
        if (
            settings.method == "subset"
            and expected_seconds(settings, n_rows - settings.n_fixed) > 0.01
        ):
            return False
        return bool(n_rows * settings.starts[-1] <= _QUICK_VALUES)

    def __getitem__(self, term: str) -> xr.DataArray:
        """Give one term's coefficient, with its units as an attribute."""
        if term not in self.terms:
            if term in self.dataset:
                return self.dataset[term]
            raise OptionError(
                f"The selection has no term {term!r}. Its terms are {listing(self.terms)}."
            )
        return self._coefficient(term)

    def compute(self) -> Self:
        """Run a lazy result once, and give one that is held in memory."""
        if not self.lazy:
            return self
        dataset, state = self._fit_state.compute_with(self.dataset)
        return type(self)(
            state.with_marker_note(dataset), state, self._candidates, self._settings, self.origin
        )

    def isel(self, cells: Mapping[Hashable, int | slice]) -> Self:
        """Give the result at some of its cells, by their positions along each dimension."""
        if not cells:
            return self
        return type(self)(
            self.dataset.isel(cells),
            self._fit_state.isel(cells),
            self._candidates.isel(cells),
            self._settings,
            self.origin,
        )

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
        settings = replace(self._settings, n_best=int(n_best))
        if n_best > 1 and settings.method != "subset":
            raise OptionError(
                "n_best= goes with method='subset'. Other paths have one model a step."
            )
        n_values = math.prod(settings.path_shape) * settings.starts[-1] * self.status.size
        if n_values > _MOST_PATH_VALUES and not self.lazy:
            raise ClimregError(
                f"This path would hold {n_values:,} values. Select on fewer cells, or on Dask "
                "input."
            )
        found: dict[str, Any] = dict(self._path or {})
        self._path = None  # the caller now owns these arrays
        found = found | {"status": self.status.data} if found else self._run(path_cells, settings)
        dims = ("size", "rank") if settings.method == "subset" else ("step",)
        if settings.method in PENALISED:
            found["selected"] = (found["coef"] > 0) | (found["coef"] < 0)
        elif settings.method != "subset":
            found |= {name: found[name][:, 0] for name in ("selected", "score", "r2")}
        descriptions = {
            "penalty": described("penalty", ""),
            "score": described(f"criterion ({settings.criterion})", ""),
            "score_stderr": described("standard error of the criterion over folds", ""),
            "r2": described("share explained of what the forced terms leave"),
            "selected": described("in the model"),
            "coef": described("coefficient", ""),
        }
        variables = {
            name: ((*dims, *["term"] * (name in ("selected", "coef"))), found[name], attrs)
            for name, attrs in descriptions.items()
            if name in found
        }
        coords = {
            dim: np.arange(size) + (dim == "rank")
            for dim, size in zip(dims, settings.path_shape, strict=False)
        }
        path = self._labelled(variables | {"status": ((), found["status"], STATUS_ATTRS)}, coords)
        if settings.method in (*PENALISED, "subset") or self.lazy:
            return path
        reached = path["score"].notnull().any([dim for dim in path["score"].dims if dim != "step"])
        return path.isel(step=slice(max(1, int(reached.sum()))))

    def stability(self, replicates: int = 200, *, block: int | None = None) -> xr.Dataset:
        """Give how often a block bootstrap chooses each candidate: `frequency`, beside `chance`.

        `chance` is the same with the candidates shifted in time, which unlinks them from y and
        keeps the memory of both. `block` is in rows: by default the root of their number under
        serial errors, else 1.
        """
        model = self._fit_state.matrix
        n_rows = len(model.weights)
        block = (
            (round(math.sqrt(n_rows)) if self._settings.serial else 1) if block is None else block
        )
        check_count("replicates", replicates, 1)
        check_count("block", block, 1)
        if 2 * block > n_rows:
            raise OptionError(f"block={block} is over half of the {n_rows} rows. Shorten it.")
        year = 1
        if model.spec.cycle.size and model.spec.clock:
            year = model.spec.clock.steps_per_year
        draws = draw_rows(n_rows, block, year, replicates, self.dataset.attrs["seed"])

        def job(
            y: Cells,
            design: Design,
            settings: SelectionOptions,
            schedule: Scheduler,
            progress: Progress,
        ) -> Mapping[str, AnyArray]:
            return stability_cells(y, design, settings, draws, schedule, progress)

        found = self._run(job, self._settings, 2 * replicates)
        variables = {
            "frequency": (
                ("term",),
                found["frequency"],
                described("share of resamples that choose it"),
            ),
            "chance": (("term",), found["chance"], described("that share, with no link to y")),
        }
        return self._labelled(variables, {}).assign_attrs(replicates=replicates, block=block)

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

        Gives `mean`, `extrapolated`, and `lower` and `upper` for a new observation. Their spread
        is that of the errors in held-out folds, with the selection redone for each. Only the
        chosen predictors are needed. `Fit.predict` describes `at` and `weights`.
        """
        level = self._level(level)
        if self._variance is None:
            found = self._run(held_out_variance, self._settings, self._settings.folds)
            self._variance = xr.Variable(self.status.dims, found["variance"])
        return predict(
            self._fit_state,
            self._candidates,
            self.dataset,
            self._variance,
            x,
            pool,
            at,
            level,
            weights,
        )

    def on_pool(
        self, values: xr.DataArray | None = None, *, pool: str | None = None
    ) -> xr.DataArray:
        """Put something along `term`, by default `coef`, on the grid of the pool (named)."""
        cells, _ = self._candidates.pool_named(pool)
        values = self.coef if values is None else values
        own = values.sel(term=cells.names).transpose("term", ...).drop_vars(["term", "units"])
        return cells.on_grid(own)

    def _run(self, job: Selecting, settings: SelectionOptions, repeats: int = 1) -> dict[str, Any]:
        limit, n_free = (
            self.dataset.attrs.get("time_limit"),
            self.dataset.attrs["rows"] - settings.n_fixed,
        )
        if repeats > 1:
            check_duration(settings, n_free, repeats * self.status.size, limit)
        return self._candidates.select(job, settings, limit, repeats)

    def _labelled(self, variables: Mapping[str, Any], coords: Mapping[str, Any]) -> xr.Dataset:
        """Label arrays whose terms are the candidates."""
        own = self.dataset["term"][self.dataset.attrs["forced"] :]
        terms = {"term": own.to_index(), "units": own["units"].variable}
        return self._fit_state.on_grid(self.dataset, variables, {**coords, **terms})

    def _summary(self, *, notes: bool) -> Text:
        weights, by_area = self._fitted_weights()
        return selection_text.describe(
            self.dataset,
            weights,
            self._flag_counts(),
            self.notes * notes,
            by_area=by_area,
        )

    def _saved(self) -> xr.Dataset:
        dataset = self.dataset.assign(selected=self.selected.astype(np.int8))
        return dataset.rename(term="candidate") if dataset.sizes["term"] > MOST_NAMED else dataset

    def _state(self) -> xr.Dataset:
        y = self._candidates.y
        state = self._fit_state.to_dataset(self.dataset)
        state["y"] = (("climreg_used_row", *self.status.dims), materialised(y).data)
        header = dataclasses.asdict(self._settings) | {"screen": y.screen}
        state.attrs["selection"] = json.dumps(header)
        return xr.merge(
            [state, pools_to_dataset(self._candidates.pools)], combine_attrs="no_conflicts"
        )

    @classmethod
    def _restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Self:
        dataset = dataset if "term" in dataset.dims else dataset.rename(candidate="term")
        dataset = dataset.assign(selected=dataset["selected"].astype(np.bool_))
        header, fit_state = (
            json.loads(state.attrs["selection"]),
            FitState.from_dataset(state, dataset),
        )
        y = Source(
            state["y"].rename(climreg_used_row=fit_state.dim).variable, screen=header.pop("screen")
        )
        settings = SelectionOptions.from_dict(header)
        return cls(
            dataset, fit_state, Candidates(y, fit_state.matrix, pools_from_dataset(state)), settings
        )
