"""What the commands `report`, `inspect`, `detrend` and `lowpass` do."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import xarray as xr

from climreg.cli.outputs import Outputs
from climreg.cli.sources import Sources
from climreg.io.output.json_types import to_json_types
from climreg.io.output.target import check_target
from climreg.io.saved import is_saved_result
from climreg.labelled.notes import computed
from climreg.preprocess.filters import detrend, lowpass
from climreg.preprocess.inspect import inspect
from climreg.results.load import load
from climreg.show import text
from climreg.show.inspection import describe


def reporting(*, saved: Path, source: str | None, output: Path | None, **given: Any) -> None:
    """Run `report`."""
    outputs = Outputs.take(given)
    if output is None and outputs.plot is None:
        output = saved.with_suffix(".html")
    outputs = replace(outputs, report=output)
    result = load(saved)
    sources = Sources(source, given)
    y = sources.predictand() if source else None
    sources.check_options_used([])
    outputs.check([saved, *sources.paths])
    outputs.write_report(result, y=y)
    outputs.draw(result, y)


def inspection(*, source: str, as_json: bool, **given: Any) -> None:
    """Run `inspect`, which reads a file in slabs, and has no use for a cluster."""
    sources = Sources(source, given | {"scheduler": None, "workers": None})
    dataset = sources.dataset()
    sources.check_options_used([])
    if is_saved_result(dataset):
        result = load(sources.paths[0])
        click.echo(json.dumps(result.to_dict()) if as_json else result.summary())
        return
    facts = inspect(dataset)
    click.echo(json.dumps(to_json_types(facts)) if as_json else describe(source, facts))


def filtering(*, source: str, years: float | None, **given: Any) -> None:
    """Run `lowpass` or, without `years`, `detrend`."""
    outputs = Outputs.take(given)
    assert outputs.output is not None
    sources = Sources(source, given)
    data = sources.predictand()
    sources.check_options_used([])
    check_target(outputs.output, sources.paths, overwrite=True)
    dim = given["dim"] if given["dim"] in data.dims else None
    filtered = detrend(data, dim=dim) if years is None else lowpass(data, years=years, dim=dim)
    assert isinstance(filtered, xr.DataArray)
    filtered = computed(filtered)
    notes = filtered.attrs.get("climreg_notes", "").splitlines()
    if notes:
        click.echo(text.note_lines(notes), err=True)
    outputs.write_series(filtered, outputs.output, sources.paths)
