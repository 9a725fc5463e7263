"""What the options of `trend` and `regress` add to a fit's summary, its JSON and its output.

Each calls a method of the fit. An estimator that lacks the method says so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import xarray as xr

from climreg.cli.outputs import Extra
from climreg.errors import OptionError
from climreg.models.regression.result import Fit
from climreg.results.summary import percent_level
from climreg.show.dataset_text import tabulate


@dataclass(frozen=True, kw_only=True)
class ExtraOptions:
    """The options that ask for more than the coefficients."""

    anova: str | None
    tests: Sequence[str]
    intervals: str | None
    ellipse: str | None
    importance: bool
    per_sd: bool
    ratio: tuple[str, str] | None
    crossing: float | None
    compare_errors: bool
    diagnostics: bool

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these options from those `given`."""
        return cls(**{option.name: given.pop(option.name) for option in fields(cls)})

    @property
    def asks_for_any(self) -> bool:
        """Whether any of them was given."""
        return self.crossing is not None or any(vars(self).values())

    def of(self, fit: Fit) -> Iterator[Extra]:
        """Compute each that was asked for."""

        def extra(key: str, title: str, values: xr.Dataset, digits: int = 4) -> Extra:
            values = values.compute()
            # An ellipse's outline has too many points to print.
            shown = values.drop_vars("outline", errors="ignore")
            return Extra(key, tabulate(title, shown, fit.cell_dims, digits=digits), values)

        level = percent_level(fit.settings.level)
        if self.anova:
            yield extra("anova", f"Analysis of variance ({self.anova})", fit.anova(kind=self.anova))
        if self.tests:
            tests = [fit.test(hypothesis) for hypothesis in self.tests]
            index = xr.Variable("hypothesis", list(self.tests))
            yield extra("tests", "Tests", xr.concat(tests, index))
        if self.intervals == "variance":
            bounds = fit.sigma2_interval().to_dataset("bound")
            yield extra("intervals", f"{level} interval of the error variance", bounds)
        elif self.intervals:
            bounds = fit.conf_int(method=self.intervals).to_dataset("bound").drop_attrs(deep=False)
            yield extra("intervals", f"{level} {self.intervals.capitalize()} intervals", bounds)
        if self.ellipse:
            title = f"Extent of the {level} joint confidence ellipse"
            yield extra("ellipse", title, _ellipse(fit, self.ellipse))
        if self.importance:
            standardised = fit.standardised().to_dataset()
            yield extra("standardised", "Standardised coefficients", standardised)
            shares = fit.r2_shares().to_dataset()
            yield extra("shares", "Shares of R2, averaged over orders of entry", shares)
        if self.per_sd:
            yield extra(
                "per_sd", "Slopes for one standard deviation of the predictor", fit.per_sd()
            )
        if self.ratio:
            top, bottom = self.ratio
            title = f"The ratio of {top} to {bottom}, with Fieller's {level} interval"
            yield extra("ratio", title, fit.ratio(top, bottom))
        if self.crossing is not None:
            title = f"When the line reaches {self.crossing:g}, with Fieller's {level} interval"
            times = fit.crossing(self.crossing)
            if times["time"].isnull().all():
                title = (
                    f"From the start of its last segment on, the line is never {self.crossing:g}"
                )
            yield extra("crossing", title, times, digits=6)
        if self.compare_errors:
            yield extra("errors", "Under each model of the errors", fit.compare_errors())
        if self.diagnostics:
            checks = fit.diagnostics().compute()
            yield Extra("diagnostics", checks.summary(), checks.dataset)


def _two_terms(pair: str, terms: Sequence[str]) -> tuple[str, str]:
    """Split TERM,TERM at the comma that leaves two terms, whose names may hold commas too."""
    for place, character in enumerate(pair):
        first = pair[:place].strip()
        second = pair[place + 1 :].strip()
        if character == "," and first in terms and second in terms:
            return first, second
    raise OptionError(
        f"--ellipse {pair} is not two terms with a comma. They are {', '.join(terms)}."
    )


def _ellipse(fit: Fit, pair: str) -> xr.Dataset:
    region = fit.region(_two_terms(pair, fit.terms))
    variance = region.covariance.isel(other=xr.Variable("term", [0, 1])).drop_vars("other")
    reach = (region.radius * variance**0.5).drop_attrs(deep=False)
    return xr.Dataset(
        {
            "centre": region.centre,
            "lower": region.centre - reach,
            "upper": region.centre + reach,
            "holds_origin": region.contains(0).broadcast_like(region.centre),
            "outline": region.outline(),
        }
    )
