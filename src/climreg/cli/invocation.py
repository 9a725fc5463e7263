"""The steps that the command of every verb takes around its call of the library."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import xarray as xr

from climreg.cli import values
from climreg.cli.outputs import Extra, Outputs
from climreg.cli.sources import Sources
from climreg.core.status import MEANINGS, UNFITTED, Status
from climreg.errors import ClimregError
from climreg.results.result import Result
from climreg.show import text

AnyResult = TypeVar("AnyResult", bound=Result[Any])


class Invocation:
    """One run of a command. It sorts the options into those of outputs, files and the library.

    A command opens its data from `sources`, calls its verb with `library_options()`, and hands
    the result to `finish`.
    """

    def __init__(self, source: str, given: dict[str, Any]) -> None:
        self._given = dict(given)
        self.outputs = Outputs.take(self._given)
        self.sources = Sources(source, self._given)

    def predictand_and_predictors(
        self, formula: str | None, predictors: Sequence[str]
    ) -> tuple[Any, dict[str, xr.DataArray]]:
        """Open y and x. A formula stands for y, and its variables join x."""
        if formula:
            return formula, self.sources.columns_in_formula(formula) | self.sources.predictors(
                predictors
            )
        return self.sources.predictand(), self.sources.predictors(predictors)

    def leads(self, lags: Sequence[str]) -> dict[str, list[int]] | None:
        """Read each --lag, and add the years by which a predictor's season leads."""
        leads = values.lags(lags)
        for name, years in self.sources.year_lags.items():
            if years:
                leads[name] = [lag + years for lag in leads.get(name, [0])]
        return leads or None

    def library_options(self, named: Iterable[str] = ()) -> dict[str, Any]:
        """Give the options that are left, as the library takes them.

        Call it once the sources are open, with the names of all but y. It refuses, before any
        work, an option that found no source and an output that could not be written.
        """
        options = dict(self._given)
        options["weights"] = self.sources.weights(options["weights"])
        options["time"] = False if options.pop("no_time") else None
        if options["cycle"] is None:
            options["cycle"] = "auto"
        if options.get("regrid") is None:
            options.pop("regrid", None)
        group = options.pop("group")
        if group is not None:
            options |= {"group": values.group(group), **self.sources.season_keywords}
        self.sources.check_options_used(list(named))
        self.outputs.check(self.sources.paths)
        return options

    def finish(
        self, result: Result[Any], extras: Sequence[Extra] = (), forecast: xr.Dataset | None = None
    ) -> None:
        """Save, print and draw a result that `computed` gave."""
        self.outputs.write(result, extras, self.sources.paths, forecast)


def extras_of(result: AnyResult, make: Callable[[AnyResult], Sequence[Extra]]) -> Sequence[Extra]:
    """Make a result's extras. Those of groups are made for each, and are named after it."""
    groups = getattr(result, "groups", None)
    if groups is None:
        return make(result)
    return [
        extra._replace(key=f"{extra.key}.{label}", text=text.lines(f"{label}:", extra.text))
        for label, part in groups.items()
        for extra in make(part)
    ]


def computed(result: AnyResult) -> AnyResult:
    """Compute a result, and refuse it if no cell could be fitted."""
    result = result.compute()
    status = result.status.to_numpy()
    if (status & UNFITTED).all():
        causes = [MEANINGS[flag] for flag in Status if flag & UNFITTED and (status & flag).any()]
        raise ClimregError(
            f"{result.settings.predictand} could not be fitted anywhere: {'; '.join(causes)}. "
            "Check the variable, the period and --min-count."
        )
    return result
