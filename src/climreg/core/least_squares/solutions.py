"""Fitting series to a design that has been made orthonormal."""

from typing import NamedTuple, Self

import numpy as np
from numba import b1, f8, i4, i8

from climreg.core.arrays import (
    AnyArray,
    Floats,
    Integers,
)
from climreg.core.compile import helper, kernel, named_tuple_type
from climreg.core.design import Design
from climreg.core.least_squares import seasons
from climreg.core.least_squares.factor import FACTOR_TYPE, Factor
from climreg.core.least_squares.gram_schmidt import count_kept, project_out, shift_and_weigh

# The slots of `Solutions.sums`.
RSS = 0
EXPLAINED = 1
VARIATION = 2
# The slots of `Solutions.ranks`.
RANK = 0
BASE_RANK = 1

# A second pass follows where the first leaves less than this share of a series' length. An error in
# a residual enters its sum of squares only squared.
_REPEAT_FOR_RESIDUAL = 1e-4


class Solutions(NamedTuple):
    """What least squares gives for each cell, before any model of the errors.

    Attributes
    ----------
    coef : (column, cell)
    unit_stderr : (term, cell)
        Standard errors per unit of error standard deviation, for the columns after the cycle.
    sums : (3, cell)
        Holds `rss`, `explained` and `variation`.
    ranks : (2, cell)
        Holds `rank` and `base_rank`.
    """

    coef: Floats
    unit_stderr: Floats
    sums: Floats
    ranks: AnyArray

    @classmethod
    def blank(cls, design: Design, n_cells: int) -> Self:
        """Allocate the results, as zeros."""
        n_columns = len(design.columns)
        return cls(
            coef=np.zeros((n_columns, n_cells)),
            unit_stderr=np.zeros((n_columns - design.n_cycle, n_cells)),
            sums=np.zeros((3, n_cells)),
            ranks=np.zeros((2, n_cells), np.int32),
        )

    @property
    def rss(self) -> Floats:
        """The residual sum of squares, which is zero where it is only rounding."""
        return self.sums[RSS, :]

    @property
    def explained(self) -> Floats:
        """The sum of squares explained beyond the base. It is zero where it is only rounding."""
        return self.sums[EXPLAINED, :]

    @property
    def variation(self) -> Floats:
        """The sum of squares of y about its first value, or about zero without an intercept."""
        return self.sums[VARIATION, :]

    @property
    def rank(self) -> AnyArray:
        """The number of columns that are not aliased."""
        return self.ranks[RANK, :]

    @property
    def base_rank(self) -> AnyArray:
        """The number of those that belong to the base, which is the cycle and the intercept."""
        return self.ranks[BASE_RANK, :]

    def solve(
        self, design: Design, factor: Factor, series: Floats, precision: float, cells: Integers
    ) -> None:
        """Fit `series` (cell, row), and record the results at `cells`.

        `series` is overwritten with the weighted residuals. `precision` is its relative rounding
        error, which decides whether a fit is exact.
        """
        _solve(
            self,
            factor,
            series,
            cells,
            precision,
            design.n_cycle,
            design.n_levels,
            design.intercept,
        )


# The same tuple as a numba type, for the kernel's signature.
_SOLUTIONS = named_tuple_type(
    Solutions, coef=f8[:, ::1], unit_stderr=f8[:, ::1], sums=f8[:, ::1], ranks=i4[:, ::1]
)


@helper
def _unit_stderr(estimator: Floats, column: int) -> float:
    """Give a coefficient's standard error under unit white noise: its row's length in R^-1."""
    square = 0.0
    for vector in range(len(estimator)):
        square += estimator[column, vector] ** 2
    return float(np.sqrt(square))


@kernel((_SOLUTIONS, FACTOR_TYPE, f8[:, ::1], i8[::1], f8, i8, i8, b1))
def _solve(
    solutions: Solutions,
    factor: Factor,
    series: Floats,
    cells: Integers,
    precision: float,
    n_cycle: int,
    n_levels: int,
    has_intercept: bool,
) -> None:
    """Do the work of `Solutions.solve`."""
    coef, unit_stderr, sums, cell_ranks = solutions
    bases, estimators, kept, rounding, root_weights, _, _ = factor
    n_columns = len(coef)
    n_terms = n_columns - n_cycle
    n_base = n_cycle + has_intercept
    loadings = np.empty(n_columns)
    scratch = np.empty(n_columns)
    design_stderr = np.empty(n_terms)
    merged_levels = np.empty(series.shape[1] if n_levels else 0)
    months = np.empty(len(merged_levels), np.uint8)
    lanes = np.empty(seasons.FOUR_YEARS)
    rank = base_rank = n_regular = 0

    for place in range(len(cells)):
        cell = cells[place]
        design = min(place, len(bases) - 1)
        pattern = min(place, len(root_weights) - 1)

        # What depends on the design alone is found once, at the first cell that has it.
        if place == design:
            rank = count_kept(kept[design], n_columns)
            base_rank = count_kept(kept[design], n_base)
            for term in range(n_terms):
                design_stderr[term] = _unit_stderr(estimators[design], n_cycle + term)
            seasons.merge_levels(bases[design], n_levels, merged_levels, months)
            n_regular = seasons.count_regular_rows(months)
        cell_ranks[RANK, cell] = rank
        cell_ranks[BASE_RANK, cell] = base_rank
        for term in range(n_terms):
            unit_stderr[term, cell] = design_stderr[term]

        values = series[place]
        origin = values[0] if has_intercept else 0.0
        unshifted_square, variation = shift_and_weigh(values, root_weights[pattern], origin)
        if n_levels:
            loadings[:] = 0.0
            seasons.add_by_season(values, merged_levels, months, n_regular, lanes, loadings)
            seasons.subtract_by_season(values, merged_levels, months, n_regular, lanes, loadings)
        vectors = range(n_levels, n_columns)
        rss = project_out(
            bases[design], vectors, values, variation, _REPEAT_FOR_RESIDUAL, loadings, scratch
        )

        # The fit is exact if rounding in y and in X b explains the residuals.
        tolerance = precision * np.sqrt(unshifted_square)
        explained = 0.0
        for column in range(n_columns):
            # The intercept, which follows the cycle, takes back the shift.
            estimate = origin if column == n_cycle else 0.0
            for vector in range(n_columns):
                estimate += estimators[design, column, vector] * loadings[vector]
            coef[column, cell] = estimate
            tolerance += abs(estimate) * rounding[design, column]
            if column >= n_base:
                explained += loadings[column] ** 2
        if np.sqrt(rss) <= tolerance < np.inf:
            rss = 0.0
            if np.sqrt(explained) <= tolerance:
                explained = 0.0
        sums[RSS, cell] = rss
        sums[EXPLAINED, cell] = explained
        sums[VARIATION, cell] = variation
