"""What the command `predict` does. A family's `run_command.py` makes the prediction itself."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import click
import xarray as xr

from climreg.cli import values
from climreg.cli.outputs import Outputs, tell_of
from climreg.cli.sources import Sources
from climreg.errors import ClimregError, OptionError
from climreg.io.output.json_types import values_as_json
from climreg.io.output.values import write_values
from climreg.models import table
from climreg.results.load import load
from climreg.results.modelled import Modelled
from climreg.results.result import Result
from climreg.results.summary import percent_level
from climreg.show import text
from climreg.show.dataset_text import tabulate


@dataclass
class PredictionRequest:
    """What a family's `prediction(result, request)` is to predict. `saved` is the result's file."""

    saved: Path
    level: float | None
    at: Any = None
    x: dict[str, xr.DataArray] = field(default_factory=dict)
    pools: dict[str, xr.DataArray] = field(default_factory=dict)


class Prediction(NamedTuple):
    """A prediction as the library gave it, as `text`, and as `values` for files and JSON.

    `centre` names the variable of the predicted values.
    """

    dataset: xr.Dataset
    text: str
    values: xr.Dataset
    centre: str

    @classmethod
    def of_mean(cls, result: Result[Any], dataset: xr.Dataset, of: str) -> "Prediction":
        """Tabulate what a method `predict` gave. `of` says what its intervals are for."""
        dataset = dataset.compute()
        level = percent_level(dataset.attrs["level"])
        title = f"Predicted {result.settings.predictand}, with {level} intervals for {of}"
        shown = tabulate(title, dataset, result.cell_dims, list_cells=True)
        return cls(dataset, shown, dataset, "mean")


def predict(
    *,
    saved: Path,
    source: str | None,
    predictors: Sequence[str],
    pools: Sequence[str],
    at: str | None,
    level: float | None,
    **given: Any,
) -> None:
    """Run `predict`."""
    outputs = Outputs.take(given)
    result = load(saved)
    predict_with = table.provided(result, "run_command", "prediction")
    if predict_with is None:
        raise ClimregError(
            f"{saved} holds a {result.kind}. Save the result of trend, regress, select or hindcast."
        )
    request = PredictionRequest(saved, level)
    if at:
        request.at = values.times(at, result.settings.time_step or "undated")
    inputs = [saved]
    if source or predictors or pools:
        sources = Sources(source, given)
        _read_new_values(request, result, sources, predictors, pools)
        inputs += sources.paths
    outputs.check(inputs)

    prediction: Prediction = predict_with(result, request)
    if outputs.output:
        write_values(prediction.values, outputs.output)
    click.echo(
        json.dumps(values_as_json(prediction.values)) if outputs.as_json else prediction.text
    )
    n_blank = int(prediction.dataset[prediction.centre].isnull().all(result.cell_dims).sum())
    if n_blank:
        rows = text.counted(n_blank, "row")
        note = f"A predictor, or a cell of a pool, has no value at its lag for {rows}."
        click.echo(text.note_lines([note]), err=True)
    tell_of(outputs.output)
    outputs.draw(prediction.dataset)


def _read_new_values(
    request: PredictionRequest,
    result: Modelled[Any, Any],
    sources: Sources,
    predictors: Sequence[str],
    pools: Sequence[str],
) -> None:
    """Open the predictors: those named by -x, and the others by their names in SOURCE."""
    request.pools = sources.predictors(pools)
    named = sources.predictors(predictors)
    request.x = sources.columns([name for name in result.predictors if name not in named]) | named
    if request.at is None and not (result.predictors or pools):
        request.at = sources.times()
    sources.check_options_used([*request.x, *request.pools])

    for name, years in sources.year_lags.items():
        if years and (name, years) not in _lagged_parts(result):
            raise OptionError(
                f"The saved model does not take {name} from year {-years:+d}. It remembers its "
                f"leads ({result.dataset.attrs.get('lags', 'none')}), so leave the offset out."
            )


def _lagged_parts(result: Result[Any]) -> set[tuple[str | None, int]]:
    if not isinstance(result, Modelled):
        return set()
    return {(part.variable, part.lag) for part in result.state.parts}
