"""What the kernels of all estimators do alike."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linear.regression import FitOptions
from climreg.core.status import Status, has_flag, is_fitted
from climreg.design.spec import DesignSpec
from climreg.results.kernel import Kernel, Work

FitCells = Callable[[Cells, Design, FitOptions, Scheduler], dict[str, AnyArray]]


def classical_pvalue(fit_cells: FitCells, options: FitOptions, work: Work) -> dict[str, AnyArray]:
    """Give the p-values (term, cell) of the textbook test, to stand beside those of another."""
    if options.errors == "classical":
        return {}
    classical = replace(options, errors="classical")
    return {"pvalue_classical": fit_cells(work.y, work.design, classical, work.schedule)["pvalue"]}


def blank_cells(values: dict[str, AnyArray], cells: AnyArray) -> None:
    """Flag the `cells` (cell,) as having too few values, and take their statistics away."""
    cells = cells & is_fitted(values["status"])
    values["status"][cells] = Status.TOO_FEW_VALUES
    for array in values.values():
        if array.dtype.kind == "f":
            array[..., cells] = np.nan


def with_breaks_inside(kernel: Kernel, spec: DesignSpec) -> Kernel:
    """Blank the cells that have no values on one side of a given break.

    The break's term is aliased there, and `trend` would stand for whichever side they have.
    """
    places = [
        place
        for place, term in enumerate(spec.terms)
        if term.shape and term.parts[0].since is not None
    ]
    return functools.partial(_needing, places, kernel) if places else kernel


def _needing(places: list[int], kernel: Kernel, work: Work) -> dict[str, AnyArray]:
    values = dict(kernel(work))
    is_aliased = has_flag(values["status"], Status.RANK_DEFICIENT)
    blank_cells(values, is_aliased & np.isnan(values["coef"][places]).any(axis=0))
    return values
