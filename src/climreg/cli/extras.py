"""What a regression's options add to its summary, its JSON and its output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import xarray as xr

from climreg.api.fit import Fit
from climreg.errors import OptionError
from climreg.show.dataset_text import tabulate


class Extra(NamedTuple):
    """A further result: its key in JSON and in a file's name, its text, and its values."""

    key: str
    text: str
    values: xr.Dataset


@dataclass(frozen=True)
class Extras:
    """The options that ask for more than the coefficients."""

    anova: str | None
    tests: Sequence[str]
    intervals: str | None
    ellipse: str | None
    importance: bool
    compare_errors: bool
    diagnostics: bool

    def of(self, fit: Fit) -> Iterator[Extra]:
        """Compute each that was asked for."""
        for key, title, values in self._tables(fit):
            values = values.compute()
            shown = values.drop_vars("outline", errors="ignore")
            yield Extra(key, tabulate(title, shown, fit.status.dims), values)
        if self.diagnostics:
            checks = fit.diagnostics().compute()
            yield Extra("diagnostics", checks.summary(), checks.dataset)

    def _tables(self, fit: Fit) -> Iterator[tuple[str, str, xr.Dataset]]:
        level = f"{100 * fit.dataset.attrs['level']:g}%"
        if self.anova:
            yield "anova", f"Analysis of variance ({self.anova})", fit.anova(kind=self.anova)
        if self.tests:
            index = xr.Variable("hypothesis", list(self.tests))
            yield "tests", "Tests", xr.concat([fit.test(each) for each in self.tests], index)
        if self.intervals == "variance":
            bounds = fit.sigma2_interval().to_dataset("bound")
            yield "intervals", f"{level} interval of the error variance", bounds
        elif self.intervals:
            bounds = fit.conf_int(method=self.intervals).to_dataset("bound").drop_attrs(deep=False)
            yield "intervals", f"{level} {self.intervals.capitalize()} intervals", bounds
        if self.ellipse:
            yield (
                "ellipse",
                f"Extent of the {level} joint confidence ellipse",
                _ellipse(fit, self.ellipse),
            )
        if self.importance:
            yield "standardised", "Standardised coefficients", fit.standardised().to_dataset()
            yield (
                "shares",
                "Shares of R2, averaged over orders of entry",
                fit.r2_shares().to_dataset(),
            )
        if self.compare_errors:
            yield "errors", "Under each model of the errors", fit.compare_errors()


def _ellipse(fit: Fit, pair: str) -> xr.Dataset:
    cuts = [
        (pair[:at].strip(), pair[at + 1 :].strip()) for at, mark in enumerate(pair) if mark == ","
    ]
    terms = next((cut for cut in cuts if set(cut) <= set(fit.terms)), None)
    if terms is None:
        raise OptionError(
            f"--ellipse {pair} is not two terms with a comma. They are {', '.join(fit.terms)}."
        )
    region = fit.region(terms)
    reach = (
        region.radius
        * region.covariance.isel(other=xr.Variable("term", [0, 1])).drop_vars("other") ** 0.5
    )
    extent = {
        "centre": region.centre,
        "lower": region.centre - reach,
        "upper": region.centre + reach,
    }
    inside = region.contains(0).broadcast_like(region.centre)
    return xr.Dataset(extent | {"holds_origin": inside, "outline": region.outline()})
