"""Where a command's result goes: the terminal, a file, a figure and a report."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

import click
import xarray as xr

from climreg.cli.figures import FigureRequest
from climreg.cli.options import ARGUMENTS
from climreg.io.locate import without_secrets
from climreg.io.output.json_types import values_as_json
from climreg.io.output.target import (
    FIGURE_SUFFIXES,
    PAGE_SUFFIXES,
    RESULT_SUFFIXES,
    check_target,
    holds_table,
)
from climreg.io.output.values import as_columns, columns_of, write_values
from climreg.labelled.notes import computed
from climreg.results.result import Result
from climreg.show import text


class Extra(NamedTuple):
    """A further result: its key in JSON and in a file's name, its text, and its values."""

    key: str
    text: str
    values: xr.Dataset


@dataclass(frozen=True)
class Outputs:
    """The options about output."""

    output: Path | None = None
    force: bool = False
    as_json: bool = False
    report: Path | None = None
    figure: FigureRequest = field(default_factory=FigureRequest)

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these options from those `given`."""
        figure = FigureRequest(**_taken(FigureRequest, given))
        return cls(**_taken(cls, given), figure=figure)

    @property
    def plot(self) -> Path | None:
        """The figure's file, if one is asked for."""
        return self.figure.plot

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse, before any work, a file that could not or should not be written."""
        targets = [
            (self.output, RESULT_SUFFIXES),
            (self.plot, FIGURE_SUFFIXES),
            (self.report, PAGE_SUFFIXES),
        ]
        for path, suffixes in targets:
            if path:
                check_target(path, inputs, suffixes, overwrite=self.force)

    def write(
        self,
        result: Result[Any],
        extras: Sequence[Extra],
        inputs: Sequence[Path],
        forecast: xr.Dataset | None = None,
    ) -> None:
        """Save a result and its extras, print them, and write any report and figure."""
        words = click.get_current_context().meta.get(ARGUMENTS)
        if words:
            call = shlex.join(["climreg", *map(without_secrets, words)])
            result.origin = result.origin._replace(call=call)
        written = self._save(result, extras, inputs)
        self._print(result, extras)
        tell_of(*written)
        self.write_report(result, forecast=forecast)
        draws_forecast = forecast is not None and self.figure.kind == "terciles"
        self.draw(forecast if draws_forecast else result)

    def write_series(self, series: xr.DataArray, path: Path, inputs: Sequence[Path]) -> None:
        """Write values along time. A table has a column for each term, or for each station."""
        values = computed(series).to_dataset()
        if holds_table(path):
            values = as_columns(values[series.name])
        check_target(path, inputs, overwrite=self.force, columns=columns_of(values, path))
        write_values(values, path)
        tell_of(path)

    def draw(self, result: Any, y: Any = None) -> None:
        """Write the figure, if one is asked for."""
        if self.plot:
            self.figure.draw(result, y)
            tell_of(self.plot)

    def write_report(self, result: Result[Any], **options: Any) -> None:
        """Write the report, if one is asked for."""
        if not self.report:
            return
        from climreg.results.report.write import report

        tell_of(report(result, self.report, **options))

    def _save(
        self, result: Result[Any], extras: Sequence[Extra], inputs: Sequence[Path]
    ) -> list[Path]:
        """Write the result, and each extra beside it as NAME.KEY.SUFFIX. Gives the files."""
        if self.output is None:
            return []
        suffix = self.output.suffix
        beside = {self.output.with_suffix(f".{extra.key}{suffix}"): extra for extra in extras}
        # Nothing is written until every file is known to be free.
        for path, extra in beside.items():
            columns = columns_of(extra.values, path)
            check_target(path, inputs, overwrite=self.force, columns=columns)
        result.save(self.output, overwrite=self.force)
        for path, extra in beside.items():
            write_values(extra.values, path)
        return [self.output, *beside]

    def _print(self, result: Result[Any], extras: Sequence[Extra]) -> None:
        if self.as_json:
            further = {extra.key: values_as_json(extra.values) for extra in extras}
            click.echo(json.dumps(result.to_dict() | further))
        else:
            texts = [result.summary(notes=False), *(extra.text for extra in extras)]
            click.echo("\n\n".join(texts))
        notes = result.notes
        if notes:
            click.echo(text.note_lines(notes), err=True)


def _taken(options: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Remove from those `given` the options that are fields of a dataclass."""
    names = [option.name for option in fields(options) if option.name in given]
    return {name: given.pop(name) for name in names}


def tell_of(*written: Path | None) -> None:
    """Name the files written."""
    for path in written:
        if path:
            click.echo(f"Wrote {path}", err=True)
