"""Comparing two fits: by the fit of their difference, or as separate samples."""

from typing import Any

import xarray as xr

from climreg.core.linear.regression import TERM_STATISTICS as TESTED
from climreg.core.student import t_pvalue
from climreg.errors import check_choice
from climreg.models.comparison.paired import SharedRows, fit_difference
from climreg.models.comparison.result import Comparison, ComparisonSettings
from climreg.results.estimates.pairing import check_same_model, like
from climreg.results.estimates.result import TERM_STATISTICS
from climreg.results.statistics import NOBS, STATUS, Statistic, on_grid_of

# Both are fits, which this family knows only by what they share with other results.
AnyFit = Any

_STATISTICS = {
    **TERM_STATISTICS,
    "coef": Statistic("difference of the coefficients", units="", along=("term",)),
    "first": Statistic("coefficient of the first fit", units="", along=("term",)),
    "second": Statistic("coefficient of the second fit", units="", along=("term",)),
    "nobs": NOBS,
    "status": STATUS,
}


def compare(first: AnyFit, second: AnyFit, *, paired: bool | None) -> Comparison:
    """Do what `Fit.compare` describes."""
    check_choice("paired", paired, [None, True, False])
    for fit in (first, second):
        fit.refuse_searched("A comparison")
    check_same_model(first, second)
    # The result lies on the grid that has more dimensions, and the other is spread over it.
    is_swapped = second.status.ndim > first.status.ndim
    wide, narrow = (second, first) if is_swapped else (first, second)

    shared = SharedRows.of(wide, narrow, paired)
    settings = _settings(first, second, shared)
    if shared.is_paired:
        values = fit_difference(wide, narrow, shared, settings.errors)
    else:
        values = _separate(wide, narrow)
    if is_swapped:
        values |= {"first": values["second"], "second": values["first"]}
        values |= {"coef": -values["coef"], "tvalue": -values["tvalue"]}

    terms = first.dataset[["units"]].sel(term=first.slopes)
    coords = {"term": first.slopes, "units": terms["units"].variable}
    attrs = settings.to_attrs() | {"notes": "\n".join(shared.notes)}
    dataset = on_grid_of(wide.state.stand_in(wide.dataset), values, _STATISTICS, coords, attrs)
    return Comparison(dataset, first.origin.then("compare", second.origin)).finished()


def _separate(one: AnyFit, other: AnyFit) -> dict[str, Any]:
    """Test the differences of independent estimates, with Welch's degrees of freedom."""
    own = {name: one.dataset[name].sel(term=one.slopes).variable for name in TESTED}
    others = {name: like(other.dataset[name].sel(term=one.slopes), one.status) for name in TESTED}
    own_variance = own["stderr"] ** 2
    other_variance = others["stderr"] ** 2
    variance = own_variance + other_variance
    difference = own["coef"] - others["coef"]
    df = variance**2 / (own_variance**2 / own["df"] + other_variance**2 / others["df"])
    tvalue = difference / variance**0.5

    def of_cells(name: str) -> xr.Variable:
        return like(other.dataset[name].expand_dims("term"), one.status)[0]

    variables = {
        "coef": difference,
        "stderr": variance**0.5,
        "tvalue": tvalue,
        "df": df,
        "pvalue": xr.apply_ufunc(t_pvalue, tvalue, df, dask="parallelized", output_dtypes=[float]),
        "first": own["coef"],
        "second": others["coef"].copy(),
        "nobs": one.dataset["nobs"].variable + of_cells("nobs"),
        "status": one.status.variable | of_cells("status"),
    }
    return {name: variable.data for name, variable in variables.items()}


def _settings(first: AnyFit, second: AnyFit, shared: SharedRows) -> ComparisonSettings:
    first_name, second_name = _names(first, second)
    own = first.settings
    errors = own.errors
    reason = own.errors_reason
    if shared.is_paired and "control" in (errors, second.settings.errors):
        # A control run tells nothing of the noise in a difference.
        errors = "serial"
        reason = "the samples lie along a time axis"
    elif shared.is_paired and errors == "classical":
        errors = second.settings.errors
        reason = second.settings.errors_reason
    return ComparisonSettings(
        predictand=f"{first_name} minus {second_name}",
        predictand_units=own.predictand_units or second.settings.predictand_units,
        rows=len(shared.rows) if shared.is_paired else own.rows + second.settings.rows,
        period=shared.period,
        time_step=own.time_step,
        cycle=own.cycle,
        least_coverage=own.least_coverage or second.settings.least_coverage,
        errors=errors,
        errors_reason=reason,
        alpha=own.alpha,
        level=own.level,
        first_name=first_name,
        second_name=second_name,
        paired=shared.is_paired,
        pairing_reason=shared.reason,
    )


def _names(first: AnyFit, second: AnyFit) -> tuple[str, str]:
    """Name two records by y's name and, where those agree, by what else tells them apart."""

    def marks(fit: AnyFit) -> list[object]:
        steps = (fit.settings.prepared or "").removeprefix(f"{fit.settings.predictand}: ")
        return [fit.settings.period, fit.origin.files, steps]

    name = first.settings.predictand
    if name != second.settings.predictand:
        return name, second.settings.predictand
    for own, other in zip(marks(first), marks(second), strict=True):
        if own and other and own != other:
            return f"{name} ({own})", f"{name} ({other})"
    return f"the first {name}", f"the second {name}"
