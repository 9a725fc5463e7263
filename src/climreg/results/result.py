"""What every result can do."""

import html
import os
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import check_fraction
from climreg.io import saved
from climreg.io.output import typeset
from climreg.io.output.cpt import write_fields
from climreg.io.output.datasets import write_dataset
from climreg.io.output.json_types import arranged_by_term, to_json_types
from climreg.io.output.tables import as_frame, write_table
from climreg.io.output.target import check_target, holds_cpt, holds_table, is_typeset
from climreg.labelled.notes import computed, known_lines, pending_of
from climreg.models import table
from climreg.results import area, paper
from climreg.results.origin import UNKNOWN, Origin
from climreg.results.settings import Settings
from climreg.results.state import Positions
from climreg.show import markup, text

AnySettings = TypeVar("AnySettings", bound=Settings, covariant=True)


class Result(Generic[AnySettings]):
    """The base of every result. It wraps one `xarray.Dataset`, whose variables are its attributes.

    Attributes
    ----------
    dataset
        The statistics, with the settings in its `attrs`. It always has a variable `status`.
    origin
        The call that made the result, and the files that it read.
    """

    settings_type: ClassVar[type[Settings]] = Settings
    # The dimensions of `status` that are the result's own, such as a lag, and not y's.
    own_dims: ClassVar[tuple[str, ...]] = ()

    def __init__(self, dataset: xr.Dataset, origin: Origin = UNKNOWN) -> None:
        self.dataset = dataset
        self.origin = origin

    def __getattr__(self, name: str) -> Any:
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
            return f"Lazy {self.kind} of sizes {sizes}. Call .compute() to run it."
        return self.summary()

    def _repr_html_(self) -> str:
        if self.lazy:
            return f"<p>{html.escape(repr(self))}</p>"
        return f"<div>{markup.html(summary_text(self).parts)}</div>"

    @property
    def kind(self) -> str:
        """The name of its class in the table of families, by which a saved file knows it."""
        return type(self).__name__

    @property
    def settings(self) -> AnySettings:
        """How the result was made: the dataset's attributes, as typed values."""
        return self.settings_type.from_attrs(self.dataset.attrs)  # type: ignore[return-value]

    @property
    def status(self) -> xr.DataArray:
        """What is wrong with each cell, as a mask of `climreg.Status` bits."""
        return self.dataset["status"]

    @property
    def cell_dims(self) -> list[Any]:
        """The dimensions of y's cells. One series has none."""
        return [dim for dim in self.dataset.variables["status"].dims if dim not in self.own_dims]

    @property
    def lazy(self) -> bool:
        """Whether the variables are Dask arrays that have yet to be computed."""
        # One kernel gives them all, and to ask each would slow the fit of a small table by a tenth.
        return self.dataset.variables["status"].chunks is not None

    @property
    def notes(self) -> list[str]:
        """What was assumed, dropped or left out on the way."""
        notes = known_lines(self.dataset.attrs.get("notes", ""), ())
        if self.lazy:
            return notes
        return notes + self._notes_on_statistics()

    def compute(self) -> Self:
        """Run a lazy result once, and give one that is held in memory."""
        return self._completed() if self.lazy else self

    def isel(self, cells: Positions) -> Self:
        """Give the result at some of its cells, by their positions along each dimension."""
        return type(self)(self.dataset.isel(cells), self.origin)

    def summary(self, *, notes: bool = True) -> str:
        """Describe the result in words and tables."""
        return str(summary_text(self.compute(), notes=notes))

    def to_frame(self) -> pd.DataFrame:
        """Give a table with a column for each statistic and a row for each term and cell."""
        return as_frame(self.compute().tabulated())

    def to_latex(self) -> str:
        """Give a table for a paper, with a caption, as LaTeX.

        Estimates have their units, and are rounded to the second digit of their standard errors.
        A map is summed up in a row for each term. The preamble needs the package `booktabs`, and
        `longtable` for a table that is longer than a page.
        """
        return typeset.latex(self._sheet())

    def to_markdown(self) -> str:
        """Give the table of `to_latex` as Markdown."""
        return typeset.markdown(self._sheet())

    def to_dict(self) -> dict[str, Any]:
        """Give the settings, notes, coordinates and values in the types of JSON."""
        result = self.compute()
        settings = {key: value for key, value in result.dataset.attrs.items() if key != "notes"}
        header = {"result": self.kind, "settings": settings, "notes": result.notes}
        converted: dict[str, Any] = to_json_types(header | arranged_by_term(result.tabulated()))
        return converted

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the result, whole or not at all.

        `.nc` and `.zarr` hold everything, and `climreg.load` opens them. `.csv` and `.xlsx` hold
        the table of `to_frame`, `.tex` and `.md` that of `to_latex` and `to_markdown`, and `.tsv`
        and `.cpt` a hindcast as `climreg.write_cpt` writes it. An earlier result is replaced; any
        other file only with `overwrite`, and an input never.
        """
        target = Path(path).expanduser()
        check_target(target, self.origin.paths, overwrite=overwrite)
        result = self.compute()
        if is_typeset(target):
            typeset.write_sheet(result._sheet(), target)
            return
        if holds_table(target):
            write_table(result.to_frame(), target)
            return
        if holds_cpt(target):
            write_fields(result, target)
            return
        dataset, state = result._saved()
        state = state.assign_attrs(call=self.origin.call, files=self.origin.files)
        write_dataset(saved.pack(self.kind, dataset, state), target)

    # What follows is for families, which call or override it.

    def tabulated(self) -> xr.Dataset:
        """Give the variables that tables show: the dataset's, and any intervals."""
        return self.dataset

    def units_in_words(self, *, named: bool = True) -> dict[str, str]:
        """Give the units of each term as labels have them, such as "K per unit of nino34".

        Unless predictors are `named`, those without units all get the same words.
        """
        units = self.dataset.coords.get("units")
        if units is None or units.dims != ("term",):
            return {}
        return dict(zip(units["term"].to_numpy().tolist(), units.to_numpy().tolist(), strict=True))

    def finished(self) -> Self:
        """End a verb: complete the notes now, unless that must wait for `compute`."""
        return self if self.lazy else self._completed()

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> "Result[Any]":
        """Undo `_saved_dataset` and `_saved_state`."""
        return cls(dataset)

    def _sheet(self) -> typeset.Sheet:
        result = self.compute()
        parts = summary_text(result, notes=False).parts
        statistics = result.tabulated()
        units = result.units_in_words()
        sheet = paper.sheet(parts, statistics, result.cell_dims, result.settings.level, units)
        own_sheet = table.provided(result, "text", "paper_sheet")
        return own_sheet(result, sheet) if own_sheet else sheet

    def _saved(self) -> tuple[xr.Dataset, xr.Dataset]:
        """Give all that a saved file holds."""
        return self._saved_dataset(), self._saved_state()

    def _saved_dataset(self) -> xr.Dataset:
        """Give the variables as other programs should find them in a saved file."""
        return self.dataset

    def _saved_state(self) -> xr.Dataset:
        """Give whatever else the result needs after it is loaded."""
        return xr.Dataset()

    def _completed(self) -> Self:
        """Compute whatever is lazy, notes included. This happens once for each result."""
        if not (self.lazy or pending_of(self.dataset)):
            return self
        return type(self)(computed(self.dataset), self.origin)

    def _notes_on_statistics(self) -> list[str]:
        """Give the notes that follow from the computed variables, and so are not saved."""
        return area.coverage_note(self.status, self.cell_flags(), self.settings.least_coverage)

    def cell_flags(self) -> np.typing.NDArray[np.int16]:
        """Give each cell's flags, anywhere along the result's own dimensions."""
        status = self.dataset.variables["status"]
        axes = status.get_axis_num([dim for dim in self.own_dims if dim in status.dims])
        return np.asarray(np.bitwise_or.reduce(status.to_numpy(), axes))

    def _level(self, level: float | None) -> float:
        """Give the coverage of intervals that was asked for, or else the result's own."""
        if level is None:
            level = self.settings.level
        check_fraction("level", level)
        return float(level)


def summary_text(result: Result[Any], *, notes: bool = True) -> text.Text:
    """Have a computed result's family write its summary, and add the notes."""
    summary = table.provided(result, "text", "summary")(result)
    if not notes:
        return text.blocks(summary)
    return text.blocks(summary, text.note_lines(result.notes))
