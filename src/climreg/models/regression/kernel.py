"""What the kernels of all estimators do alike."""

from collections.abc import Callable
from dataclasses import replace

from climreg.core.arrays import AnyArray, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linear.regression import FitOptions
from climreg.results.kernel import Work

FitCells = Callable[[Cells, Design, FitOptions, Scheduler], dict[str, AnyArray]]


def classical_pvalue(fit_cells: FitCells, options: FitOptions, work: Work) -> dict[str, AnyArray]:
    """Give the p-values (term, cell) of the textbook test, to stand beside those of another."""
    if options.errors == "classical":
        return {}
    classical = replace(options, errors="classical")
    return {"pvalue_classical": fit_cells(work.y, work.design, classical, work.schedule)["pvalue"]}
