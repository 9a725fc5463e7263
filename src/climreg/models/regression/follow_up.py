"""What the options of `trend` and `regress` make of a fit: a comparison, an ensemble, or series."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import xarray as xr

from climreg.cli import values
from climreg.cli.invocation import Invocation, computed
from climreg.cli.sources import Sources
from climreg.errors import OptionError
from climreg.io.output.target import check_target
from climreg.models.regression.result import Fit
from climreg.results.result import Result


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """The options that go on from a fit."""

    versus: str | None
    compare: str | None
    ensemble: str | None
    observed: str | None
    contributions: Path | None
    adjusted: Path | None
    remove: Sequence[str]

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these options from those `given`."""
        return cls(**{option.name: given.pop(option.name) for option in fields(cls)})

    def check(self, *, is_running: bool, has_extras: bool) -> None:
        """Refuse options that do not go together."""
        if self.ensemble and (self.versus or self.compare):
            raise OptionError("--ensemble makes no comparison. To rank a record, use --observed.")
        if self.observed and not self.ensemble:
            raise OptionError(
                "--observed is ranked among runs. Name their dimensions with --ensemble."
            )
        if self.remove and not self.adjusted:
            raise OptionError("--remove describes the adjusted series. Add --adjusted FILE.")
        if is_running and (has_extras or any(vars(self).values())):
            raise OptionError(
                "--window gives the slopes of each window, and nothing further. Use --period for "
                "one."
            )

    def other_records(self, sources: Sources, formula: str | None) -> dict[str, xr.DataArray]:
        """Open the records that are fitted as y is, by the name of their option."""
        named = {"compare": self.compare, "observed": self.observed}
        named = {name: source for name, source in named.items() if source}
        if named and formula:
            raise OptionError(
                "--compare and --observed take the place of y. Use -x, and no formula."
            )
        return {name: sources.like_y(str(source), name) for name, source in named.items()}

    def check_files(self, invocation: Invocation) -> None:
        """Refuse, before any work, a series that could not be written."""
        paths = [path for path in (self.contributions, self.adjusted) if path]
        for path in paths:
            check_target(path, invocation.sources.paths, overwrite=True)
        if invocation.outputs.output:
            paths.append(invocation.outputs.output)
        if len({path.resolve() for path in paths}) < len(paths):
            raise OptionError("-o, --contributions and --adjusted each need a file of their own.")

    def result(
        self, fit: Fit, refit: Callable[..., Fit], others: dict[str, xr.DataArray]
    ) -> Result[Any]:
        """Give what the command is to show. `refit` makes the same fit, but for its keywords."""
        if self.ensemble:
            observed = computed(refit(y=others["observed"], noise=None)) if self.observed else None
            return fit.ensemble(values.names(self.ensemble), observed=observed).compute()
        changes: dict[str, Any] = {}
        if self.compare:
            changes["y"] = others["compare"]
        if self.versus:
            changes["period"] = self.versus
        return computed(fit.compare(computed(refit(**changes)))) if changes else fit

    def write_series(self, fit: Fit, invocation: Invocation) -> None:
        """Write the series that were asked for."""
        inputs = invocation.sources.paths
        if self.adjusted:
            series = fit.adjusted(list(self.remove) or None)
            invocation.outputs.write_series(series, self.adjusted, inputs)
        if self.contributions:
            invocation.outputs.write_series(fit.contributions(), self.contributions, inputs)
