"""The options that say how sources are read and prepared, and the check that each was used.

Most are written `[NAME=]VALUE`, where NAME is the predictor that the value is for. "Options for
one source" in docs/reference.md says which sources a value without a name applies to.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from climreg.cli import values
from climreg.errors import ClimregError, OptionError, listing

# The name under which a value is kept when it was given without NAME=.
UNNAMED = ""
# The name by which a season or a region is given to y alone.
Y_ALONE = "y"

# Each keyword of `climreg.read` that has an option, and what turns the option's text into it.
_READING_PARSERS: dict[str, Callable[[str], object]] = {
    "time": values.time_columns,
    "missing": values.markers,
    "by": str,
    "sheet": str,
    "lines": values.line_range,
    "header": values.yes_or_no,
    "separator": values.separator,
    "decimal": str,
    "first_year": values.whole_number,
    "calendar": str,
    "time_units": str,
    "along": values.names,
}


@dataclass(frozen=True)
class SourceOptions:
    """What a command line says about its sources.

    Attributes
    ----------
    reading
        For each option about reading, its text by the name of the source.
    dayfirst
        Whether 01/02/2001 is 1 February in every table. None leaves that to the reader.
    seasons, regions
        The text of --season and of --region, by the name of the source.
    leads, starts
        Likewise of --lead and --start.
    members
        Whether forecasts keep their members.
    season_keywords
        What --weighted and --min-valid add to every call of `climreg.seasons`.
    count_keywords
        What --above, --below and --base add to those that count.
    area_means
        The names of the sources to average over their area.
    anomalies, base
        Whether every source loses its mean cycle, and the period of those means.
    splice
        The scenario that continues any historical runs.
    """

    reading: Mapping[str, Mapping[str, str]]
    dayfirst: bool | None
    seasons: Mapping[str, str]
    regions: Mapping[str, str]
    leads: Mapping[str, str]
    starts: Mapping[str, str]
    members: bool
    season_keywords: Mapping[str, Any]
    count_keywords: Mapping[str, Any]
    area_means: Sequence[str]
    anomalies: bool
    base: str | None
    splice: str | None

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these options from those `given`."""
        reading = {option: _take_by_name(given, option) for option in _READING_PARSERS}
        seasons = _take_by_name(given, "season")
        regions = _take_by_name(given, "region")

        season_keywords = {}
        for keyword in ("weighted", "min_valid"):
            if value := given.pop(keyword, None):
                season_keywords[keyword] = value
        if season_keywords and not (seasons or given.get("group")):
            raise OptionError(
                "--weighted and --min-valid describe a season. Add --season or --group."
            )

        area_means = list(given.pop("area_mean_of", ()))
        if given.pop("area_mean", False):
            area_means.append(UNNAMED)

        base = given.pop("base", None)
        count_keywords = {
            side: values.threshold(given.pop(side, None)) for side in ("above", "below")
        }
        count_keywords = {
            side: value for side, value in count_keywords.items() if value is not None
        }
        if count_keywords and not any(text.endswith(":count") for text in seasons.values()):
            raise OptionError("--above and --below describe a count. Add --season annual:count.")
        if base is not None and any(isinstance(value, str) for value in count_keywords.values()):
            count_keywords["base"] = base
            base = base if given.get("anomalies") else None
        return cls(
            reading=reading,
            dayfirst=given.pop("dayfirst"),
            seasons=seasons,
            regions=regions,
            leads=_take_by_name(given, "lead"),
            starts=_take_by_name(given, "start"),
            members=given.pop("members", False),
            season_keywords=season_keywords,
            count_keywords=count_keywords,
            area_means=area_means,
            anomalies=given.pop("anomalies", False) or base is not None,
            base=base,
            splice=given.pop("splice", None),
        )

    def has_reading_options(self, name: str) -> bool:
        """Tell whether any option about reading was given for this name."""
        return any(name in by_name for by_name in self.reading.values())

    def reading_keywords(self, names: Sequence[str]) -> dict[str, Any]:
        """Give the keywords of `climreg.read` for these names. A later name overrules the rest."""
        keywords: dict[str, Any] = {}
        for option, parse in _READING_PARSERS.items():
            by_name = self.reading[option]
            for name in names:
                if name in by_name:
                    keywords[option] = parse(by_name[name])
        if self.dayfirst is not None:
            keywords["dayfirst"] = self.dayfirst
        return keywords

    def check_names(self, predictors: Sequence[str]) -> None:
        """Refuse an option whose NAME is none of the `predictors`."""
        for option, by_name in self.reading.items():
            _refuse_unknown_names(option, by_name, predictors)
        _refuse_unknown_names("season", self.seasons, predictors, may_name_y=True)
        _refuse_unknown_names("region", self.regions, predictors, may_name_y=True)
        _refuse_unknown_names("lead", self.leads, predictors, may_name_y=True)
        _refuse_unknown_names("start", self.starts, predictors, may_name_y=True)
        _refuse_unknown_names("area_mean_of", self.area_means, predictors)

    def check_applied(self, applied: Collection[str]) -> None:
        """Refuse a step that was asked for and suited no source. `applied` lists those that did."""
        steps = [
            ("season", self.seasons, "data finer than yearly"),
            ("region", self.regions, "latitudes and longitudes"),
            ("area-mean", self.area_means, "latitudes and longitudes"),
            ("splice", self.splice, "runs that are labelled historical"),
            ("lead", self.leads, "forecasts by start and lead"),
            ("start", self.starts, "forecasts by start and lead"),
            ("members", self.members, "forecasts by start and lead"),
        ]
        for option, asked_for, need in steps:
            if asked_for and option not in applied:
                raise ClimregError(
                    f"--{option} needs {need}, and no source has them. Leave it out."
                )


def _take_by_name(given: dict[str, Any], option: str) -> dict[str, str]:
    """Remove an option from those `given`, and sort its `[NAME=]VALUE`s by name."""
    by_name: dict[str, str] = {}
    for argument in given.pop(option, ()):
        name, _, value = argument.rpartition("=")
        if name not in by_name:
            by_name[name] = value
        elif option == "missing":  # a source may have any number of markers
            by_name[name] += f",{value}"
        else:
            raise OptionError(
                f"--{option} is given twice for {name or 'y'}. For a predictor, write NAME={value}."
            )
    return by_name


def _refuse_unknown_names(
    option: str, names: Collection[str], predictors: Sequence[str], *, may_name_y: bool = False
) -> None:
    known = {UNNAMED, *predictors}
    if may_name_y:
        known.add(Y_ALONE)
    for name in names:
        if name not in known:
            raise OptionError(
                f"--{option.replace('_', '-')} names {name!r}, which is not a predictor. "
                f"The predictors are: {listing(predictors) or 'none'}."
            )
