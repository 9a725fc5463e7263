"""Any estimator in every cell, with tests that allow for serial correlation in its scores.

An estimator works in the orthonormal basis of a design, where nothing is ill-conditioned, and gives
the covariance that independent rows would have. Its scores then go through least squares on the
same design. The serial test of that fit says by how much each variance is to grow, and its df.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage
from climreg.core.design import DOUBLE_PRECISION, Design
from climreg.core.flags import partial_records
from climreg.core.least_squares import Factor
from climreg.core.linear.regression import CELL_STATISTICS, FitOptions, Regression
from climreg.core.significance import two_sided
from climreg.core.status import Status, has_flag, is_fitted

# A cell with any of these has no estimates, though it has values enough.
_NO_ESTIMATE = Status.CONSTANT | Status.MOSTLY_TIED


class Solved(NamedTuple):
    """What an estimator gives for a batch. Cells come first in every array.

    Attributes
    ----------
    loadings : (cell, column)
        The estimates, as weights on the design's basis.
    covariance, textbook : (cell, column, column)
        Theirs for independent rows: as the default test takes it, and as the textbook does.
    scores : (cell, row)
        The slope of each row's part of the objective, along its fitted value.
    flags : (cell,)
    more
        Further results, each (cell,) or (cell, column).
    spare_df : (cell,) or a number
        The df of whatever else the default covariance had to estimate. Below zero, df to give back.
    """

    loadings: Floats
    covariance: Floats
    textbook: Floats
    scores: Floats
    flags: Integers
    more: dict[str, Floats]
    spare_df: Floats | float = np.inf


class Estimator:
    """What the engine asks of a family.

    Attributes
    ----------
    is_normal
        Whether the textbook test refers to the normal law, and not to Student's t.
    """

    is_normal = True

    def shapes(self, design: Design) -> dict[str, tuple[int, ...]]:
        """Give the shape, for one cell, of each of `Solved.more`."""
        raise NotImplementedError

    def informative(self, y: Cells, design: Design, coverage: Coverage) -> Coverage:
        """Leave out any rows that say nothing of the slopes."""
        return coverage

    def derived(self, results: dict[str, AnyArray]) -> dict[str, AnyArray]:
        """Give any results that follow from all the others."""
        return {}

    def solve(self, factor: Factor, series: Floats, weights: Floats) -> Solved:
        """Fit `series` (cell, row), which may be overwritten, with `weights` (pattern, row)."""
        raise NotImplementedError


def fit_scored(
    y: Cells, design: Design, estimator: Estimator, options: FitOptions, schedule: Scheduler
) -> dict[str, AnyArray]:
    """Fit every cell. `options.errors` is "serial", "quasi" or "classical".

    Returns
    -------
    dict of arrays, with cells along the last axis
        What `fit_cells` gives, without its `CELL_STATISTICS`; the estimator's own results;
        `pvalue_classical`; `inflation` (term, cell), which is what serial correlation multiplies a
        variance by; `score_variance`; and `coef_covariance`, the lower triangle before inflation.
    """
    return _Run(y, design, estimator, options, schedule).run().finish()


def unweighted(design: Design) -> Design:
    """Give the design whose basis an estimator works in."""
    return replace(design, root_weights=np.ones(design.n_rows))


class _Run(Regression):
    """Least squares of the scores, which an estimator makes batch by batch."""

    def __init__(
        self,
        y: Cells,
        design: Design,
        estimator: Estimator,
        options: FitOptions,
        schedule: Scheduler,
    ) -> None:
        self._errors = options.errors
        of_scores = replace(options, errors="serial" if self._errors == "serial" else "classical")
        super().__init__(y, unweighted(design), of_scores, schedule)
        self._estimator = estimator
        self._weights = design.root_weights**2
        self._whole_coverage = self.coverage
        self.coverage = estimator.informative(y, design, self.coverage)

        n_columns = len(design.columns)
        n_terms = n_columns - design.n_cycle
        shapes = estimator.shapes(design) | {
            "all_coef": (n_columns,),
            "coef_covariance": (n_columns * (n_columns + 1) // 2,),
            "variance": (n_terms,),
            "textbook_variance": (n_terms,),
            "unit_stderr": (n_terms,),
            "spare_df": (),
        }
        self._found = {name: np.full((*shape, y.n_cells), np.nan) for name, shape in shapes.items()}
        self._flags = np.zeros(y.n_cells, np.int16)

    def solve(self, batch: Batch, factor: Factor, prepared: Any) -> None:
        """Run the estimator on one batch, and then least squares on its scores."""
        cells = batch.cells
        weights = self._weights[batch.rows] * factor.root_weights
        solved = self._estimator.solve(factor, batch.take(self.y), weights)
        scores = solved.scores
        scores[solved.flags != 0] = 0
        self.solutions.solve(self.design, factor, scores, DOUBLE_PRECISION, cells)
        self._found["unit_stderr"][:, cells] = self.solutions.unit_stderr[:, cells]
        self.errors.assess(batch, factor, prepared, residuals=scores)

        terms = slice(self.design.n_cycle, None)
        textbook = in_coefficients(factor, solved.textbook)
        covariance = textbook
        if self._errors != "classical" and solved.covariance is not solved.textbook:
            covariance = in_coefficients(factor, solved.covariance)
        rows, columns = np.tril_indices(covariance.shape[1])
        found = solved.more | {
            "all_coef": coefficients(factor, solved.loadings),
            "coef_covariance": covariance[:, rows, columns],
            "variance": np.einsum("cii->ci", covariance)[:, terms],
            "textbook_variance": np.einsum("cii->ci", textbook)[:, terms],
            "spare_df": np.asarray(solved.spare_df, np.float64),
        }
        for name, values in found.items():
            self._found[name][..., cells] = values.T
        self._flags[cells] = solved.flags

    def finish(self) -> dict[str, AnyArray]:
        """Give what `fit_scored` describes."""
        residual_df = (self.coverage.count - self.solutions.rank).astype(np.float64)
        results = super().finish()
        status = self._status(results["status"])
        found = self._found
        is_blank = ~is_fitted(status) | has_flag(status, _NO_ESTIMATE)
        for values in found.values():
            values[..., is_blank] = np.nan
        all_coef = found.pop("all_coef")
        unit_stderr = found.pop("unit_stderr")
        n_cycle = self.design.n_cycle
        coef = np.where(unit_stderr > 0, all_coef[n_cycle:], np.nan)

        textbook_df = np.inf if self._estimator.is_normal else residual_df
        df = results["df"]
        with np.errstate(all="ignore"):
            inflation = (results["stderr"] / unit_stderr) ** 2 / results["sigma2"]
            inflation = np.maximum(inflation, found.pop("least_inflation", 0))
            df = 1 / np.maximum(1 / df + 1 / found.pop("spare_df"), 0)
            if self._errors == "classical":
                df = np.broadcast_to(textbook_df, df.shape)
            stderr = np.sqrt(found.pop("variance") * inflation)
            df = np.where(np.isnan(stderr), np.nan, df)
            tvalue = coef / stderr
            textbook_tvalue = coef / np.sqrt(found.pop("textbook_variance"))
        tests = {"coef": coef, "stderr": stderr, "tvalue": tvalue, "df": df}
        tests["pvalue"] = two_sided(tvalue, df)
        if self._errors != "classical" and self.y.n_cells == 1:  # a series shows it
            tests["pvalue_classical"] = two_sided(textbook_tvalue, np.asarray(textbook_df))
        kept = {name: values for name, values in results.items() if name not in CELL_STATISTICS}
        of_scores = {"inflation": inflation, "score_variance": results["sigma2"]}
        joined = (
            kept | found | tests | of_scores | {"status": status, "cycle_coef": all_coef[:n_cycle]}
        )
        return joined | self._estimator.derived(joined)

    def _status(self, of_scores: AnyArray) -> AnyArray:
        """Join the estimator's flags to those of the fit of its scores."""
        own = (self._flags != 0) & is_fitted(of_scores)
        status = np.where(own, self._flags, of_scores & ~np.int16(Status.PARTIAL_RECORD))
        # Scores that are all zero come from an exact fit.
        is_exact = ~own & has_flag(status, Status.CONSTANT)
        status[is_exact] ^= (Status.CONSTANT | Status.EXACT_FIT).value
        return np.asarray(status | partial_records(status, self._whole_coverage, self.design))


def coefficients(factor: Factor, loadings: Floats) -> Floats:
    """Turn `loadings` (cell, column) on the basis into coefficients of the design's columns."""
    n_designs, n_columns, _ = factor.estimator.shape
    by_design = loadings.reshape(n_designs, -1, n_columns)
    return np.asarray((by_design @ factor.estimator.swapaxes(1, 2)).reshape(loadings.shape))


def in_coefficients(factor: Factor, covariance: Floats) -> Floats:
    """Do the same for their `covariance` (cell, column, column)."""
    half = coefficients(factor, covariance)
    return coefficients(factor, np.ascontiguousarray(half.swapaxes(1, 2)))


def is_constant(series: Floats) -> AnyArray:
    """Tell which of a batch's series (cell, row) have one value. Padding repeats the last."""
    return np.asarray((series == series[:, :1]).all(axis=1))
