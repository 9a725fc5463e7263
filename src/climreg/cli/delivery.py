"""Where a command's result goes: the terminal, a file, a figure and a report."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import click
import xarray as xr

from climreg.api.result import Result
from climreg.cli.extras import Extra
from climreg.cli.options import ARGUMENTS
from climreg.errors import OptionError
from climreg.io.locate import without_secrets
from climreg.io.output.json_types import as_data
from climreg.io.output.target import FIGURES, PAGES, RESULTS, check_target
from climreg.io.output.values import columns_of, write_values
from climreg.show import text


@dataclass(frozen=True)
class Delivery:
    """The options about output."""

    output: Path | None = None
    force: bool = False
    as_json: bool = False
    plot: Path | None = None
    report: Path | None = None
    kind: str | None = None
    term: Sequence[str] = ()
    variable: str | None = None
    sel: Sequence[str] = ()

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these options from those `given`."""
        own = cls(**{each.name: given.pop(each.name) for each in fields(cls) if each.name in given})
        if not own.plot and (own.kind or own.term or own.variable or own.sel):
            raise OptionError(
                "--kind, --term, --variable and --sel describe a figure. Add --plot FILE."
            )
        if wrong := [each for each in own.sel if "=" not in each]:
            raise OptionError(
                f"--sel {wrong[0]} is not understood. Write NAME=VALUE, as in lat=40."
            )
        return own

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse, before any work, a file that could not or should not be written."""
        formats = [
            (self.output, RESULTS),
            (self.plot, FIGURES),
            (self.report, PAGES),
        ]
        for path, suffixes in formats:
            if path:
                check_target(path, inputs, suffixes, overwrite=self.force)

    def deliver(
        self,
        result: Result,
        extras: Sequence[Extra],
        inputs: Sequence[Path],
        forecast: xr.Dataset | None = None,
    ) -> None:
        """Save a result with a file beside it for each extra, print them, and draw them."""
        if words := click.get_current_context().meta.get(ARGUMENTS):
            call = shlex.join(["climreg", *map(without_secrets, words)])
            result.origin = result.origin._replace(call=call)
        output = self.output
        beside = (
            [output.with_suffix(f".{each.key}{output.suffix}") for each in extras] if output else []
        )
        for path, each in zip(beside, extras, strict=False):
            columns = columns_of(each.values, path)
            check_target(path, inputs, overwrite=self.force, columns=columns)
        if output:
            result.save(output, overwrite=self.force)
        for path, each in zip(beside, extras, strict=False):
            write_values(each.values, path)
        if self.as_json:
            more = {each.key: as_data(each.values) for each in extras}
            click.echo(json.dumps(result.to_dict() | more))
        else:
            click.echo("\n\n".join([result.summary(notes=False), *(each.text for each in extras)]))
        if result.notes:
            click.echo(text.note_lines(result.notes), err=True)
        tell_of(output, *beside)
        self.write_report(result, forecast=forecast)
        self.draw(forecast if forecast is not None and self.kind == "terciles" else result)

    def draw(self, result: Result | xr.Dataset, y: Any = None) -> None:
        """Write the figure, if one is asked for."""
        if self.plot:
            from climreg.api.plot import plot

            sel: dict[Any, str] = dict(each.split("=", 1) for each in self.sel)
            plot(
                result,
                self.kind,
                path=self.plot,
                term=self.term,
                variable=self.variable,
                sel=sel,
                y=y,
            )
            tell_of(self.plot)

    def write_report(self, result: Result, **more: Any) -> None:
        """Write the report, if one is asked for."""
        if self.report:
            from climreg.api.report import report

            tell_of(report(result, self.report, **more))


def tell_of(*written: Path | None) -> None:
    """Name the files written."""
    for path in filter(None, written):
        click.echo(f"Wrote {path}", err=True)
