"""The paths of a penalised method on one set of training rows: all of them, or all but a fold."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.selection.active_set import ActiveSet
from climreg.core.selection.options import SelectionOptions
from climreg.core.selection.paths import TOLERANCE, Records, gram_lassos, trace_paths
from climreg.core.selection.reduced import Reduced
from climreg.core.selection.rows import single_rows
from climreg.core.selection.wide import wide_path

NO_ROWS = slice(0, 0)
# Beyond this many candidates a Gram matrix pays only if enough cells share it: one for each
# _COLUMNS_PER_CELL. Beyond _MOST_GRAM it never does.
MOST_NARROW = 400
_COLUMNS_PER_CELL = 200
_MOST_GRAM = 3000
# A lasso does without a Gram matrix if it has so many candidates, and so many for each row, yet few
# enough values to stay in cache.
_LEAST_BY_ROWS = 100
_COLUMNS_PER_ROW = 3
_MOST_VALUES_BY_ROWS = 400_000
# Up to this many, an elastic net is solved faster by factorising than by descent.
_MOST_FACTORISED = 100
# Below these shares of the greatest, an eigenvalue of the candidates or the base is only rounding.
_LEAST_EIGENVALUE = 1e-14
_LEAST_BASE_EIGENVALUE = 1e-10


def goes_by_rows(settings: SelectionOptions, n_rows: int) -> bool:
    """Tell whether a path on so many rows is followed on the columns, with no Gram matrix."""
    n_columns = settings.n_candidates
    is_wide = n_columns >= max(_LEAST_BY_ROWS, _COLUMNS_PER_ROW * n_rows)
    return settings.l1_ratio == 1 and is_wide and n_columns * n_rows <= _MOST_VALUES_BY_ROWS


def skips_paths(settings: SelectionOptions, n_rows: int) -> bool:
    """Tell whether held-out errors and last steps are found without writing out whole paths."""
    if settings.l1_ratio == 1:
        return settings.n_candidates <= MOST_NARROW or goes_by_rows(settings, n_rows)
    return settings.l1_ratio > 0 and settings.n_candidates <= _MOST_FACTORISED


class Components(NamedTuple):
    """The principal components of the scaled candidates, by rising eigenvalue.

    Least squares is (y @ from_rows / eigenvalues) @ to_coef. Ridge adds to the eigenvalues.

    Attributes
    ----------
    eigenvalues : (design, component)
    from_rows : (design, row, component)
    to_coef : (design, component, candidate)
    """

    eigenvalues: Floats
    from_rows: Floats
    to_coef: Floats


class TrainingSet:
    """The candidates as one set of training rows sees them: reduced and scaled on those alone.

    Series are divided by the root of n, and scaled columns have unit length, so that their products
    are covariances with candidates of unit variance.

    Attributes
    ----------
    root_count : (design, 1, 1)
        The root of n, which is the sum of the training rows' weights.
    unscaled : (design, candidate, training row)
    scales : (design, candidate, 1)
        What each candidate is multiplied by. It is zero for one that the base determines.
    held_out_columns : (design, candidate, held-out row)
        The scaled candidates at the other rows.
    """

    def __init__(
        self, reduced: Reduced, n_base: int, held_out: slice, settings: SelectionOptions
    ) -> None:
        self.settings = settings
        self.basis = reduced.base.unpadded_basis
        self.held_out = held_out
        self.trains = np.ones(reduced.n_rows, np.bool_)
        self.trains[held_out] = False
        weights = reduced.base.root_weights[:, : reduced.n_rows] ** 2
        self.root_count = np.sqrt(weights.sum(axis=1, where=self.trains))[:, None, None]

        self.by_rows = goes_by_rows(settings, reduced.n_rows)
        self.skips_paths = skips_paths(settings, reduced.n_rows)
        if held_out == NO_ROWS:
            columns = reduced.columns
            self.unscaled = columns
            squares = reduced.lengths**2
        else:
            columns = self._less_base(reduced.columns)
            self.unscaled = columns[..., self.trains]
            squares = np.vecdot(self.unscaled, self.unscaled)
        usable = squares > reduced.rounding**2
        if not settings.scaled:
            squares = np.ones(squares.shape)
        elif n_base < self.basis.shape[1]:  # forced terms are not taken out before scaling
            with_forced = reduced.columns + reduced.loadings[..., n_base:] @ self.basis[:, n_base:]
            means = self.basis[:, :n_base]
            about_mean = _less_fit(with_forced, self._to_loadings(means), means)[..., self.trains]
            squares = np.vecdot(about_mean, about_mean)
        self.scales = np.where(usable, 1 / np.sqrt(squares), 0)[..., None]
        self.held_out_columns = np.multiply(columns[..., held_out], self.scales, order="C")

    def split(self, series: Floats) -> tuple[Floats, Floats]:
        """Give `series` (cell, row) at the training rows and at the others: (design, cell, row)."""
        if self.held_out != NO_ROWS:
            series = self._less_base(series)
        by_design = series.reshape(len(self.unscaled), -1, series.shape[-1]) / self.root_count
        return by_design[..., self.trains], by_design[..., self.held_out]

    def covariances(self, series: Floats) -> Floats:
        """Give those of `series` (design, cell, row) with the candidates, as (cell, candidate)."""
        covs = series @ self.unscaled.swapaxes(1, 2) * self.scales.swapaxes(1, 2)
        return covs.reshape(-1, covs.shape[-1])

    @cached_property
    def columns(self) -> Floats:
        """The scaled candidates, as (design, candidate, training row)."""
        return np.asarray(np.multiply(self.unscaled, self.scales, order="C"))

    @cached_property
    def gram(self) -> Floats:
        """Their products, as (design, candidate, candidate)."""
        return self.columns @ self.columns.swapaxes(1, 2)

    @cached_property
    def components(self) -> Components:
        """Their principal components, from the Gram matrix of columns or of rows: the smaller."""
        _, n_columns, n_rows = self.columns.shape
        transposed = self.columns.swapaxes(1, 2)
        if n_rows >= n_columns:
            eigenvalues, patterns = np.linalg.eigh(self.gram)
            from_rows = transposed @ patterns
        else:
            eigenvalues, from_rows = np.linalg.eigh(transposed @ self.columns)
            patterns = self.columns @ from_rows
        # Directions that rounding alone made get no coefficient.
        real = eigenvalues > _LEAST_EIGENVALUE * eigenvalues[:, -1:]
        return Components(
            eigenvalues=np.where(real, eigenvalues, 0),
            from_rows=np.where(real[:, None], from_rows, 0),
            to_coef=patterns.swapaxes(1, 2),
        )

    def paths(self, series: Floats, penalties: Floats, checkpoint: Callable[[], None]) -> Floats:
        """Give the scaled candidates' coefficients, as (design, cell, step, candidate).

        `series` is (design, cell, training row), and `penalties` is (design x cell, step).
        """
        n_designs, n_cells, _ = series.shape
        n_columns = self.unscaled.shape[1]
        gram_pays = n_columns <= min(_MOST_GRAM, n_cells * _COLUMNS_PER_CELL)
        if self.settings.l1_ratio == 0:
            paths = self._paths_by_components(series, penalties)
        elif n_columns <= MOST_NARROW or self.by_rows or gram_pays:
            paths = np.empty((*penalties.shape, n_columns))
            self._trace(series, penalties, np.full(len(paths), paths.shape[1]), paths=paths)
        else:
            paths = self._wide_paths(series, penalties, checkpoint)
        return paths.reshape(n_designs, n_cells, -1, n_columns)

    def coef_at(self, series: Floats, penalties: Floats, steps: Integers) -> Floats:
        """Give `paths` at one of `steps` (cell,), as (cell, candidate), if it `skips_paths`."""
        return self._trace(series, penalties, steps + 1)

    def held_out_squares(
        self,
        series: Floats,
        held_out: Floats,
        penalties: Floats,
        n_steps: Integers,
        checkpoint: Callable[[], None],
    ) -> Floats:
        """Sum the squared errors of the paths at the rows `held_out`, as (cell, step).

        The two series are those of `split`. Beyond a cell's `n_steps`, sums may be left at zero.
        """
        if self.skips_paths:
            squares = np.zeros(penalties.shape)
            self._trace(
                series,
                penalties,
                n_steps,
                errors=squares,
                columns=self.held_out_columns,
                series=np.ascontiguousarray(held_out).reshape(len(penalties), -1),
            )
            return squares
        coef = self.paths(series, penalties, checkpoint)
        n_designs, n_cells, _, n_columns = coef.shape
        errors = coef.reshape(n_designs, -1, n_columns) @ self.held_out_columns
        errors = errors.reshape(n_designs, n_cells, penalties.shape[1], -1)
        errors -= held_out[:, :, None]
        return np.reshape(np.vecdot(errors, errors), penalties.shape)

    def _paths_by_components(self, series: Floats, penalties: Floats) -> Floats:
        """Fit ridge, or principal components, whose `penalties` are the numbers to keep."""
        n_designs, n_cells, _ = series.shape
        eigenvalues, from_rows, to_coef = self.components
        ridge = penalties.reshape(n_designs, n_cells, -1, 1)
        if self.settings.method == "pcr":
            largest_first = slice(-1, -1 - self.settings.max_size, -1)
            eigenvalues = eigenvalues[:, largest_first]
            from_rows = from_rows[..., largest_first]
            to_coef = to_coef[:, largest_first]
            n_kept = ridge
            kept = (np.arange(eigenvalues.shape[1]) < n_kept) & (eigenvalues[:, None, None] > 0)
            ridge = np.where(kept, 0, np.inf)  # an infinite ridge removes a component
        shrunk = (series @ from_rows)[:, :, None] / (eigenvalues[:, None, None] + ridge)
        coef = shrunk.reshape(n_designs, -1, shrunk.shape[-1]) @ to_coef
        unusable = ~(self.scales > 0).swapaxes(1, 2)
        if unusable.any():
            np.copyto(coef, 0, where=unusable)
        return np.asarray(coef)

    def _trace(
        self, series: Floats, penalties: Floats, n_steps: Integers, /, **wanted: Floats
    ) -> Floats:
        """Follow paths for `n_steps`. Fill the `wanted` fields of `Records`, and give `coef`."""
        _, n_columns, n_rows = self.unscaled.shape
        l1_ratio = self.settings.l1_ratio
        if l1_ratio == 1:  # a lasso keeps no more columns than rows, and one more is passing in
            capacity = min(n_columns, n_rows + 1)
        elif n_columns <= _MOST_FACTORISED:
            capacity = n_columns
        else:
            capacity = 0
        covs = self.covariances(series)
        tolerances = TOLERANCE * np.abs(covs).max(axis=1)
        grams = np.empty((1, 0, 0)) if self.by_rows else self.gram
        lassos = gram_lassos(grams, covs, penalties, tolerances, l1_ratio)._replace(n_steps=n_steps)
        if self.by_rows:
            lassos = lassos._replace(
                columns=self.columns,
                single_rows=self._single_rows,
                series=np.ascontiguousarray(series).reshape(len(covs), n_rows),
            )
        records = Records.of_last_step(*covs.shape)._replace(**wanted)
        trace_paths(lassos, ActiveSet.empty(n_columns, capacity), False, records)
        return records.coef

    @cached_property
    def _single_rows(self) -> AnyArray:
        return single_rows(self.columns)

    def _wide_paths(
        self, series: Floats, penalties: Floats, checkpoint: Callable[[], None]
    ) -> Floats:
        places = np.ndindex(series.shape[:2])
        paths = [
            wide_path(
                self.unscaled[design],
                self.scales[design, :, 0],
                series[design, cell],
                cell_penalties,
                self.settings.l1_ratio,
                checkpoint,
            )
            for (design, cell), cell_penalties in zip(places, penalties, strict=True)
        ]
        if len(paths) == 1:  # a path is large, and one alone need not be copied
            return paths[0]
        return np.array(paths)

    def _less_base(self, series: Floats) -> Floats:
        """Subtract, at every row, the fit of the base to the training rows."""
        return _less_fit(series, self._to_base_loadings, self.basis)

    @cached_property
    def _to_base_loadings(self) -> Floats:
        return self._to_loadings(self.basis)

    def _to_loadings(self, basis: Floats) -> Floats:
        """Give what fits `basis` (design, term, row) to the training rows: (design, row, term)."""
        trained = basis * self.trains
        eigenvalues, vectors = np.linalg.eigh(trained @ basis.swapaxes(1, 2))
        real = eigenvalues > _LEAST_BASE_EIGENVALUE * eigenvalues[:, -1:]
        inverse = vectors / np.where(real, eigenvalues, np.inf)[:, None] @ vectors.swapaxes(1, 2)
        return np.asarray(trained.swapaxes(1, 2) @ inverse)


def _less_fit(series: Floats, to_loadings: Floats, basis: Floats) -> Floats:
    """Subtract a fit of `basis` (design, term, row) from `series` (..., row)."""
    by_design = series.reshape(len(basis), -1, series.shape[-1])
    fit = by_design @ to_loadings @ basis
    return np.asarray(np.subtract(by_design, fit, out=fit).reshape(series.shape))
