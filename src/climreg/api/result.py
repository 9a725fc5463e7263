"""What every result can do."""

import html
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.core.significance import discoveries, median
from climreg.core.status import MEANINGS, UNFITTED, Status
from climreg.errors import check_choice, check_fraction
from climreg.io import saved
from climreg.io.output.datasets import write_dataset
from climreg.io.output.json_types import nested, plain
from climreg.io.output.tables import as_frame, write_table
from climreg.io.output.target import check_target, holds_table
from climreg.labelled.grid.areas import cell_areas
from climreg.labelled.grid.joint_dims import Over, family_dims
from climreg.labelled.metadata import described
from climreg.labelled.notes import PENDING, computed, known_lines, pending_of
from climreg.labelled.samples import Samples
from climreg.show import markup
from climreg.show.text import Text, counted

# A saved file gives up to this many terms variables of their own.
MOST_NAMED = 100


class Origin(NamedTuple):
    """The call that made a result, and the names of the files that it read.

    Their `paths` are known only until the result is saved. `pending` holds the notes of lazy
    inputs, as `labelled.notes` describes.
    """

    call: str = ""
    files: str = ""
    paths: tuple[str, ...] = ()
    pending: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, variables: Sequence[Samples], pending: Mapping[str, Any] | None = None) -> Self:
        """Note the files that some variables were read from."""
        paths = tuple(dict.fromkeys(path for each in variables for path in each.files))
        notes = [item for each in variables for item in pending_of(each.array).items()]
        names = ", ".join(dict.fromkeys(Path(each).name for each in paths))
        return cls("", names, paths, (*notes, *(pending or {}).items()))

    def then(self, method: str) -> Self:
        """Give the origin of what a method makes of the result."""
        return self._replace(call=self.call and f"{self.call}.{method}()")


UNKNOWN = Origin()


class Result(ABC):
    """Wraps one `xarray.Dataset` and shows its variables as attributes."""

    def __init__(self, dataset: xr.Dataset, origin: Origin = UNKNOWN) -> None:
        self.dataset = dataset
        self.origin = origin._replace(pending=())
        if origin.pending:
            dataset.encoding = {PENDING: dict(origin.pending)}
            self.dataset = dataset if self.lazy else computed(dataset)

    def __getattr__(self, name: str) -> xr.DataArray:
        if name != "dataset" and not name.startswith("_") and name in self.dataset.data_vars:
            return self.dataset[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __getitem__(self, name: str) -> xr.DataArray:
        return self.dataset[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *map(str, self.dataset.data_vars)]

    def __repr__(self) -> str:
        if self.lazy:
            sizes = dict(self.dataset.sizes)
            return f"Lazy {type(self).__name__} of sizes {sizes}. Call .compute() to run it."
        return self.summary()

    def _repr_html_(self) -> str:
        if self.lazy:
            return f"<p>{html.escape(repr(self))}</p>"
        return f"<div>{markup.html(self._summary(notes=True).parts)}</div>"

    @property
    def lazy(self) -> bool:
        """Whether the variables are Dask arrays that have yet to be computed."""
        return any(each.chunks is not None for each in self.dataset.data_vars.variables.values())

    @property
    def notes(self) -> list[str]:
        """What was assumed, dropped or left out on the way."""
        known = known_lines(self.dataset.attrs.get("notes", ""), ())
        return known + ([] if self.lazy else self._findings()) + self._coverage_note()

    def compute(self) -> Self:
        """Run a lazy result once, and give one that is held in memory."""
        return type(self)(computed(self.dataset), self.origin) if self.lazy else self

    def summary(self, *, notes: bool = True) -> str:
        """Describe the result in words and tables."""
        return str(self.compute()._summary(notes=notes))

    def to_frame(self) -> pd.DataFrame:
        """Give a table with a column for each statistic and a row for each term and cell."""
        return as_frame(self.compute()._table())

    def to_dict(self) -> dict[str, Any]:
        """Give the settings, notes, coordinates and values in the types of JSON."""
        result = self.compute()
        settings = {key: value for key, value in result.dataset.attrs.items() if key != "notes"}
        header = {"result": type(self).__name__, "settings": settings, "notes": result.notes}
        return plain(header | nested(result._table()))  # type: ignore[no-any-return]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the result, whole or not at all.

        `.nc` and `.zarr` hold everything, and `climreg.load` opens them. `.csv` and `.xlsx` hold
        the table of `to_frame`. An earlier result is replaced; any other data file only with
        `overwrite`, and an input never.
        """
        target = Path(path).expanduser()
        check_target(target, self.origin.paths, overwrite=overwrite)
        result = self.compute()
        if holds_table(target):
            write_table(result.to_frame(), target)
        else:
            state = result._state().assign_attrs(call=self.origin.call, files=self.origin.files)
            flat = saved.pack(type(self).__name__, result._saved(), state)
            write_dataset(flat, target)

    @abstractmethod
    def _summary(self, *, notes: bool) -> Text: ...

    def _findings(self) -> list[str]:
        """Give the notes that follow from the computed variables."""
        return []

    def _coverage_note(self) -> list[str]:
        if self.lazy or not (
            count := int(np.count_nonzero(self._any_flags() & Status.PARTIAL_RECORD))
        ):
            return []
        least = self.dataset.attrs["least_coverage"]
        short = f"under {least:.0%} of the time steps, or none in the first or last tenth"
        if _counts(self.status.variable).all():
            return [f"Every cell has {short}, so the map is of parts of the period."]
        return [
            f"The map, its means and its false discovery rate leave out {counted(count, 'cell')} "
            f"with {short}. To count them, choose a period that they cover, or lower coverage= "
            "(--coverage)."
        ]

    def _any_flags(self) -> AnyArray:
        """Give each cell's flags, at any lag and for any predictor."""
        status = self.dataset["status"]
        own = status.get_axis_num([dim for dim in ("predictor", "lag") if dim in status.dims])
        return np.asarray(np.bitwise_or.reduce(status.to_numpy(), own))

    def _table(self) -> xr.Dataset:
        return self.dataset

    def _saved(self) -> xr.Dataset:
        return self.dataset

    def _state(self) -> xr.Dataset:
        return xr.Dataset()

    @classmethod
    def _restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Self:
        return cls(dataset.drop_vars("significant", errors="ignore"))

    def _coefficient(self, term: str) -> xr.DataArray:
        coef = self.dataset["coef"].sel(term=term)
        attrs = described(f"{term} of {self.dataset.attrs['predictand']}", coef["units"].item())
        return coef.drop_vars(["term", "units"]).assign_attrs(attrs).rename(term)

    def _fitted_weights(self) -> tuple[Floats, bool]:
        """Give `cell_weights`, with zero where a cell has no fit or does not count."""
        weights, by_area = cell_weights(self.status)
        status = self.status.variable
        return weights * ((status & UNFITTED.value == 0) & _counts(status)).to_numpy(), by_area

    def _level(self, level: float | None) -> float:
        level = self.dataset.attrs["level"] if level is None else level
        check_fraction("level", level)
        return float(level)

    def _significant(
        self, pvalue: xr.DataArray, alpha: float | None, method: str, over: Over
    ) -> xr.DataArray:
        alpha = self.dataset.attrs["alpha"] if alpha is None else alpha
        check_fraction("alpha", alpha)
        check_choice("method", method, ["fdr", "pointwise"])
        pvalue = on_the_map(pvalue, self.status)
        axes = pvalue.get_axis_num(family_dims(pvalue, over))
        if method == "pointwise":
            found, rule = pvalue <= alpha, f"p <= {alpha:g}"
        elif pvalue.chunks:
            whole = pvalue.chunk(-1).data.map_blocks(discoveries, alpha, axes, dtype=bool)
            found, rule = pvalue.copy(data=whole), f"false discovery rate {alpha:g}"
        else:
            found = pvalue.copy(data=discoveries(pvalue.to_numpy(), alpha, axes))
            rule = f"false discovery rate {alpha:g}"
        found.attrs = pvalue.attrs | described(f"significant at {rule}")
        return found.rename("significant")

    def _flag_counts(self, n_leading: int = 0) -> dict[str, int]:
        """Count the cells with each flag, anywhere along the leading dimensions."""
        status = np.bitwise_or.reduce(self.dataset["status"].to_numpy(), tuple(range(n_leading)))
        counts = {text: int(np.count_nonzero(status & flag)) for flag, text in MEANINGS.items()}
        return {text: count for text, count in counts.items() if count}


def on_the_map(values: xr.DataArray, status: xr.DataArray) -> xr.DataArray:
    """Blank the cells that have too little of the period to count, unless no cell has enough."""
    counts = _counts(status.variable)
    if counts.chunks is None and counts.all():
        return values
    return values.copy(deep=False, data=values.variable.where(counts).transpose(*values.dims).data)


def _counts(status: xr.Variable) -> xr.Variable:
    spans_period = status & Status.PARTIAL_RECORD.value == 0
    counts: xr.Variable = spans_period | ~(spans_period & (status & UNFITTED.value == 0)).any()
    return counts


def cell_weights(field: xr.DataArray) -> tuple[Floats, bool]:
    """Give each cell's weight in a summary, and whether those are areas or all alike."""
    areas = cell_areas(field)
    if areas is None:
        return np.ones(field.shape), False
    return areas.variable.set_dims(field.sizes).values, True


def map_digest(table: xr.Dataset, name: str, marks: xr.DataArray) -> dict[str, Any]:
    """Sum up the map of one statistic and its test, weighting by area where cells have one."""
    values, pvalue = (
        on_the_map(table[each], table["status"]).to_numpy() for each in (name, "pvalue")
    )
    weights, by_area = cell_weights(table[name])
    known, tested = ~np.isnan(values), ~np.isnan(pvalue)
    with np.errstate(invalid="ignore"):
        total = weights.sum(where=tested)
        return {
            "by_area": by_area,
            "sizes": table[name].sizes,
            "mean": np.dot(values[known], weights[known]) / weights.sum(where=known),
            "range": np.percentile(values[known], [5, 95]) if known.any() else [np.nan] * 2,
            "median_df": median(table["df"].to_numpy()) if "df" in table else np.nan,
            "share_fdr": weights.sum(where=marks.to_numpy()) / total,
            "share_pointwise": weights.sum(where=pvalue <= table.attrs["alpha"]) / total,
        }
