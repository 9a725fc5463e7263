"""What the command `correlate` does."""

from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

from climreg.cli import values
from climreg.cli.invocation import Invocation, computed
from climreg.cli.outputs import Extra
from climreg.models.correlation.call import correlate
from climreg.show.dataset_text import tabulate


def run(
    *,
    source: str,
    predictors: Sequence[str],
    held: Sequence[str],
    lags: str | None,
    pairs: bool,
    best_lag: bool,
    null: float | None,
    versus: str | None,
    **given: Any,
) -> None:
    """Run `correlate`."""
    invocation = Invocation(source, given)
    sources = invocation.sources
    steps = values.lag_scan(lags)
    x = sources.predictors(predictors)
    fixed = sources.predictors(held)
    y: Any = sources.predictand() if x else sources.table(without=list(fixed))
    options = invocation.library_options([*x, *fixed])
    x = _at_paired_years(x, sources.year_lags)
    options |= {"lags": steps, "given": _at_paired_years(fixed, sources.year_lags)}
    if pairs and x:
        y = {str(y.name): y} | x
        x = {}
    corr = computed(correlate(y, x or None, **options))

    extras = []
    if null is not None:
        test = corr.test(null)
        title = f"Test of a true correlation of {null:g}"
        extras.append(Extra("null", tabulate(title, test, corr.cell_dims), test))
    if versus is not None:
        options["period"] = versus
        other = correlate(y, x or None, **options).compute()
        test = corr.compare(other)
        title = f"Difference from the period {versus}"
        extras.append(Extra("versus", tabulate(title, test, corr.cell_dims), test))
    invocation.finish(corr.best_lag() if best_lag else corr, extras)


def _at_paired_years(
    variables: Mapping[str, xr.DataArray], year_lags: Mapping[str, int]
) -> dict[str, xr.DataArray]:
    """Label each season that is taken from another year by the year that it is paired with."""
    relabelled = dict(variables)
    for name, data in variables.items():
        years = year_lags.get(name)
        if years:
            steps = f"{data.attrs['climreg_steps']} of year {-years:+d}"
            data = data.assign_coords(year=data["year"] + years)
            relabelled[name] = data.assign_attrs(climreg_steps=steps)
    return relabelled
