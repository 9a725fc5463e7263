"""Running a model on y's cells, and labelling what comes back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import xarray as xr

from climreg.api.fit_summary import with_cell_notes
from climreg.blocks.source import Source
from climreg.blocks.split import over_cells
from climreg.blocks.stream import is_streamed
from climreg.core.arrays import AnyArray, Scheduler
from climreg.core.cells import Cells
from climreg.core.linear import shared_trend
from climreg.core.linear.regression import TERM_STATISTICS, FitOptions, fit_cells
from climreg.core.sen.fit import fit_sen
from climreg.design.control import Noise
from climreg.design.matrix import DesignMatrix
from climreg.design.state import CELL_STATE, FitState
from climreg.labelled import units
from climreg.labelled.metadata import DETRENDED_ATTRS, STATUS_ATTRS, described, labelled_result
from climreg.labelled.samples import Samples


def solve(
    y: Samples,
    source: Source,
    model: DesignMatrix,
    options: FitOptions,
    settings: dict[str, Any],
    noise: Noise | None = None,
) -> tuple[xr.Dataset, FitState]:
    """Fit `source`, which is y at the model's rows."""
    design_of, is_series, grid = model.designer(), y.array.ndim == 1, y.grid
    fit = fit_sen if settings.get("method") == "sen" else fit_cells

    n_own, control_of = 1 + len(model.fields), noise and noise.controller()

    def compute(cells: Sequence[Cells], _: object, schedule: Scheduler) -> dict[str, AnyArray]:
        design = design_of(cells[1:n_own])
        control = control_of(cells[n_own:]) if control_of else None
        results = fit(cells[0], design, replace(options, control=control), schedule)
        has_predictors = len(design.columns) > design.n_base
        if options.errors == "serial" and has_predictors and shared_trend.lacks_trend(design):
            beyond = shared_trend.pvalues_beyond_trend(cells[0], design, options, schedule)
            results["pvalue_detrended"] = beyond
        if is_series and options.errors != "classical":
            classical = fit(cells[0], design, replace(options, errors="classical"))
            results["pvalue_classical"] = classical["pvalue"]
        return results

    results = over_cells(
        compute, [source, *model.fields.values(), *(noise.runs if noise else ())], grid.sizes
    )
    per_term = (*TERM_STATISTICS, "pvalue_classical", "pvalue_detrended")
    variables = {
        name: (("term",) * (name in per_term), results[name], attrs)
        for name, attrs in _descriptions(y.units).items()
        if name in results
    }
    terms = model.spec.terms
    coords = {"term": model.spec.names, "units": ("term", [term.units for term in terms])}
    dataset = labelled_result(y, variables, coords, settings)
    cells = {n: ((*dims, *grid.dims), results[n]) for n, dims in CELL_STATE.items() if n in results}
    state = FitState(model, y.dim, xr.Dataset(cells), not is_streamed(source))
    lazy = dataset["status"].chunks is not None
    return (dataset if lazy else with_cell_notes(dataset, state)), state


def _descriptions(y_units: str) -> dict[str, dict[str, Any]]:
    squared = units.power(y_units, 2)
    return {
        "coef": described("coefficient", ""),
        "stderr": described("standard error", ""),
        "tvalue": described("t statistic"),
        "df": described("degrees of freedom"),
        "pvalue": described("two-sided p-value"),
        "pvalue_classical": described("p-value if the errors were independent"),
        "pvalue_detrended": DETRENDED_ATTRS,
        "nobs": described("number of values used"),
        "r2": described("share of variance explained"),
        "r2_adj": described("adjusted share of variance explained"),
        "sigma2": described("residual variance, RSS / (n - p)", squared),
        "sigma2_ml": described("maximum-likelihood residual variance, RSS / n", squared),
        "loglik": described("Gaussian log-likelihood"),
        "aic": described("Akaike information criterion"),
        "bic": described("Bayesian information criterion"),
        "rho": described("lag-1 autocorrelation of the errors"),
        "status": STATUS_ATTRS,
    }
