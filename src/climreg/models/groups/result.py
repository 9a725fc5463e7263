"""The result of a verb for every season or month."""

import functools
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import xarray as xr

from climreg.errors import ClimregError
from climreg.io.output.json_types import to_json_types
from climreg.models import table
from climreg.models.groups.data import Arguments, Grouping, month_stamps
from climreg.models.groups.joining import joined, layout_of, taken_from
from climreg.results.origin import UNKNOWN, Origin
from climreg.results.result import Result
from climreg.results.settings import Settings, Span
from climreg.results.state import Positions


class Grouped(Result[Settings]):
    """One result for each season, month or quantile. They act as one with a further dimension.

    It has the variables and the methods of the groups' own results. What those give is stacked
    along `season`, `month` or `quantile`, and data that they take are cut into the same groups.

    Attributes
    ----------
    groups
        Each group's own result, by its label: "DJF" and so on, or 1 to 12.
    """

    def __init__(
        self, parts: Sequence[Result[Any]], grouping: Grouping, origin: Origin = UNKNOWN
    ) -> None:
        self.groups: dict[Any, Any] = dict(zip(grouping.labels, parts, strict=True))
        self.grouping = grouping
        self.origin = origin

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("groups", "grouping", "dataset"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        found = [getattr(part, name) for part in self.parts]
        if inspect.ismethod(found[0]) or isinstance(found[0], functools.partial):
            return functools.wraps(found[0])(functools.partial(self._call_each, found))
        return self._combined(found)

    def __getitem__(self, name: str) -> xr.DataArray:
        arrays: list[xr.DataArray] = [part[name] for part in self.parts]
        return joined(arrays, self.grouping)

    def __dir__(self) -> list[str]:
        return sorted({*object.__dir__(self), *dir(self.parts[0])})

    @property
    def parts(self) -> list[Any]:
        """The groups' own results, in order."""
        return list(self.groups.values())

    @functools.cached_property
    def dataset(self) -> xr.Dataset:  # type: ignore[override]
        """The groups' variables, stacked. They are copied only when this is first used."""
        return self._described(joined([part.dataset for part in self.parts], self.grouping))

    @property
    def settings(self) -> Settings:
        """The settings that all results have, with the period and the rows of the longest group."""
        return Settings.from_attrs(self._attrs())

    @property
    def status(self) -> xr.DataArray:
        """What is wrong with each cell in each group."""
        return self["status"]

    @property
    def cell_dims(self) -> list[Any]:
        """The dimensions of y's cells."""
        return list(self.parts[0].cell_dims)

    @property
    def lazy(self) -> bool:
        """Whether the variables are Dask arrays that have yet to be computed."""
        return bool(self.parts[0].lazy)

    @property
    def notes(self) -> list[str]:
        """The groups' notes, each after the names of those that have it, unless all do."""
        return self.by_names([part.notes for part in self.parts])

    def isel(self, cells: Positions) -> Any:
        """Give the result at some cells or groups, by position. One group is its own result."""
        cells = dict(cells)
        places = cells.pop(self.grouping.dim, slice(None))
        if not isinstance(places, slice):
            return self.parts[places].isel(cells)
        parts = [part.isel(cells) for part in self.parts[places]]
        return type(self)(parts, self.grouping.at(places), self.origin)

    # What follows is for this family.

    @classmethod
    def along(cls, dim: str, parts: Mapping[float, Result[Any]]) -> Self:
        """Stack results of the same data that differ in one number, such as their quantile."""
        grouping = Grouping(dim, list(parts), [[] for _ in parts], False, {})
        results = list(parts.values())
        if dim in results[0].dataset.dims:
            raise ClimregError(f"y has a dimension {dim!r} already. Rename it.")
        return cls(results, grouping, results[0].origin)

    def by_names(self, lines: Sequence[Sequence[str]]) -> list[str]:
        """Merge each group's lines. One that only some groups have comes after their names."""
        names_by_line: dict[str, list[str]] = {}
        for name, own in zip(self.grouping.names, lines, strict=True):
            for line in own:
                names_by_line.setdefault(line, []).append(name)
        return [
            line if len(names) >= len(lines) else f"{', '.join(names)}: {line}"
            for line, names in names_by_line.items()
        ]

    def tabulated(self) -> xr.Dataset:
        """Give the groups' tables, stacked."""
        return self._described(joined([part.tabulated() for part in self.parts], self.grouping))

    def units_in_words(self, *, named: bool = True) -> dict[str, str]:
        """Give the units of each term, which the groups share."""
        return dict(self.parts[0].units_in_words(named=named))

    def cell_flags(self) -> np.typing.NDArray[np.int16]:
        """Give each cell's flags in any group."""
        return np.asarray(np.bitwise_or.reduce([part.cell_flags() for part in self.parts]))

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> "Grouped":
        """Undo `_saved`."""
        header = json.loads(state.attrs["groups"])
        grouping = Grouping(**header["grouping"])
        parts = []
        for place, layout in enumerate(header["parts"]):
            own = xr.Dataset(
                {name: state.variables[_own_name(name, place)] for name in layout["state"]},
                attrs=state.attrs | layout["state_attrs"],
            )
            own = own.rename_dims({_own_name(dim, place): dim for dim in layout["state_dims"]})
            result_type = table.types()[header["kind"]].result_type()
            parts.append(result_type.restore(taken_from(dataset, grouping.dim, place, layout), own))
        return cls(parts, grouping)

    def _saved(self) -> tuple[xr.Dataset, xr.Dataset]:
        datasets, states = zip(*(part._saved() for part in self.parts), strict=True)
        whole = self._described(joined(datasets, self.grouping))
        arrays: dict[str, xr.Variable] = {}
        layouts = []
        for place, (dataset, state) in enumerate(zip(datasets, states, strict=True)):
            # The groups differ in their rows, so each has dimensions of its own for those.
            dims = [dim for dim in state.dims if dim not in self.cell_dims]
            renamed = state.rename_dims({dim: _own_name(dim, place) for dim in dims})
            arrays |= {_own_name(name, place): renamed.variables[name] for name in state.data_vars}
            of_state = {
                "state": list(state.data_vars),
                "state_dims": dims,
                "state_attrs": state.attrs,
            }
            layouts.append(layout_of(dataset, whole) | to_json_types(of_state))
        header = {"kind": self.parts[0].kind, "grouping": asdict(self.grouping), "parts": layouts}
        return whole, xr.Dataset(arrays, attrs={"groups": json.dumps(header)})

    def _completed(self) -> Self:
        return type(self)([part.compute() for part in self.parts], self.grouping, self.origin)

    def _attrs(self) -> dict[Any, Any]:
        """Give the attributes that the groups share, and those that sum up the others."""
        own = [part.dataset.attrs for part in self.parts]
        attrs = {
            key: value
            for key, value in own[0].items()
            if all(each.get(key) == value for each in own)
        }
        attrs |= {"group": self.grouping.dim, "rows": max(each["rows"] for each in own)}
        attrs.setdefault("predictand", own[0]["predictand"])
        attrs.setdefault("errors_reason", own[0]["errors_reason"])
        periods = [Span.parse(each["period"]) for each in own if "period" in each]
        if periods:
            attrs["period"] = str(
                Span(min(span.first for span in periods), max(span.last for span in periods))
            )
        attrs["notes"] = "\n".join(
            self.by_names([each.get("notes", "").splitlines() for each in own])
        )
        return attrs

    def _described(self, dataset: xr.Dataset) -> xr.Dataset:
        dataset.attrs = self._attrs()
        return dataset

    def _call_each(self, methods: Sequence[Callable[..., Any]], *data: Any, **options: Any) -> Any:
        """Call each group's method on that group's data, and stack what they give."""
        given = inspect.signature(methods[0]).bind(*data, **options).arguments
        # A model of time alone takes its new times first, and weights are for single new rows.
        if "x" in given and not (self.parts[0].predictors or given.get("pool") is not None):
            given["at"] = given.pop("x")
        plain = {name: given.pop(name) for name in ("weights",) if name in given}
        is_by_season = any(self.grouping.months)
        # The predictors of a single climate have no times to be cut by.
        if isinstance(given.get("x"), Mapping) and not any(map(np.ndim, given["x"].values())):
            plain["x"] = given.pop("x")
        arguments = Arguments.of(given, None) if is_by_season else Arguments(given)
        results = []
        for place, (method, months) in enumerate(zip(methods, self.grouping.months, strict=True)):
            own = arguments.in_group(self.grouping, months) | plain
            own |= {
                name: value.parts[place]
                for name, value in own.items()
                if isinstance(value, Grouped)
            }
            if self.grouping.keeps_months and own.get("at") is not None:
                own["at"] = month_stamps(np.atleast_1d(own["at"]), months[-1])
            results.append(self._by_year(method(**own), months))
        return self._combined(results)

    def _by_year(self, found: Any, months: list[int]) -> Any:
        """Turn rows of a monthly axis into the years of a group of these months."""
        is_labelled = isinstance(found, xr.DataArray | xr.Dataset)
        if not (self.grouping.keeps_months and is_labelled and "time" in found.indexes):
            return found
        own = found.isel(time=found["time"].dt.month.to_numpy() == months[-1])
        return own.assign_coords(time=own["time"].dt.year.to_numpy()).rename(time="year")

    def _combined(self, found: Sequence[Any]) -> Any:
        first = found[0]
        if isinstance(first, Result):
            call = first.origin.call.removeprefix(self.parts[0].origin.call)
            return Grouped(
                found, self.grouping, first.origin._replace(call=self.origin.call + call)
            )
        if isinstance(first, xr.DataArray | xr.Dataset):
            return joined(found, self.grouping)
        if isinstance(first, list | str | bool) and all(each == first for each in found):
            return first
        return dict(zip(self.grouping.labels, found, strict=True))


def _own_name(name: object, place: int) -> str:
    return f"{name}_in_group_{place}"
