"""What every verb does with `group`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from climreg.errors import ClimregError, OptionError
from climreg.models.groups.data import Arguments, Grouping, is_finer_than_yearly
from climreg.models.groups.result import Grouped
from climreg.results.result import Result

_SEASON_OPTIONS = ("min_valid", "weighted")


def in_groups(
    verb: Callable[..., Result[Any]], data: Sequence[Any], options: Mapping[str, Any]
) -> Grouped:
    """Call a verb once for each group, on that group's data."""
    given = dict(zip(("y", "x"), data, strict=False)) | dict(options)
    season_options = {name: given.pop(name) for name in _SEASON_OPTIONS if name in given}
    family = given.get("family")
    if family == "gev":
        season_options["how"] = "min" if given.get("tail") == "lower" else "max"
    grouping = Grouping.of(given.pop("group"), season_options)
    keeps_rows = family not in (None, "gaussian", "gev") or given.get("quantile") is not None
    arguments = Arguments.of(given, given.pop("dim", None))
    records = arguments.variables("x" if isinstance(given.get("y"), str) else "y")
    if not any(map(is_finer_than_yearly, records.values())):
        raise ClimregError(
            "group= (--group) needs y with dates that are less than a year apart. Give it the "
            "monthly or daily values, without --season."
        )
    if isinstance(given.get("breaks"), str) and given["breaks"] == "auto":
        raise OptionError("With breaks='auto' the groups would differ in their terms. Use 'best'.")
    if not keeps_rows and (given.get("time") is False or given.get("cycle") is True):
        raise OptionError("A group has one value a year. Leave out time=False and cycle=True.")
    keeps_months = not keeps_rows and arguments.have_monthly_lags()
    grouping = replace(grouping, keeps_months=keeps_months, keeps_rows=keeps_rows)

    parts = []
    for name, months in zip(grouping.names, grouping.months, strict=True):
        own = arguments.in_group(grouping, months)
        own.pop("dim", None)
        try:
            parts.append(verb(own.pop("y"), **own))
        except OptionError:
            raise
        except ClimregError as error:
            raise ClimregError(f"In {name}: {error}") from error
    if grouping.dim in parts[0].dataset.dims:
        raise ClimregError(
            f"y has a dimension {grouping.dim!r} already. Rename it, or drop group=."
        )
    return Grouped(parts, grouping, parts[0].origin)
