"""What the options of `trend` and `regress` ask of an extreme-value fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from climreg.cli import values
from climreg.cli.outputs import Extra
from climreg.errors import OptionError
from climreg.models.regression.result import Fit
from climreg.results.summary import percent_level
from climreg.show.dataset_text import tabulate


@dataclass(frozen=True, kw_only=True)
class EventOptions:
    """The options about return levels and single events."""

    return_level: str | None
    return_period: str | None
    attribute: str | None
    now: Sequence[str]
    then: Sequence[str]

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these options from those `given`, and refuse those that do not go together."""
        options = cls(**{option.name: given.pop(option.name) for option in fields(cls)})
        asks = options.return_level or options.return_period or options.attribute
        if asks and given["family"] != "gev":
            raise OptionError("--return-level, --return-period and --attribute need --family gev.")
        if (options.now and not asks) or (options.then and not options.attribute):
            raise OptionError("--now and --then are the climates of --attribute. Add that.")
        return options

    def attribution(self, fit: Fit) -> Any:
        """Attribute the event."""
        return fit.attribute(
            values.threshold(self.attribute), now=_climate(self.now), then=_climate(self.then)
        )

    def extras(self, fit: Fit) -> Iterator[Extra]:
        """Compute the levels and the period that were asked for."""
        now = _climate(self.now)
        climate = {"x": now} if isinstance(now, dict) else {"at": now}
        asked = {}
        if self.return_level:
            periods = values.numbers(self.return_level, "--return-level")
            asked["return_level"] = ("Return levels", fit.return_level(periods, **climate))
        if self.return_period:
            found = fit.return_period(values.threshold(self.return_period), **climate)
            asked["return_period"] = (f"Return period of {self.return_period}", found)
        for key, (subject, found) in asked.items():
            found = found.compute()
            where = f" in {found.attrs['climate']}" if found.attrs.get("climate") else ""
            title = f"{subject}{where}, with {percent_level(fit.settings.level)} intervals"
            yield Extra(key, tabulate(title, found, fit.cell_dims, list_cells=True), found)


def _climate(words: Sequence[str]) -> Any:
    """Read a year, or values by name with any year among them."""
    climate: dict[str, Any] = {}
    for word in words:
        name, _, value = word.rpartition("=")
        climate[name or "time"] = (
            int(value) if not name and value.isdecimal() else values.threshold(value)
        )
    if climate.keys() == {"time"}:
        return climate["time"]
    return climate or None
