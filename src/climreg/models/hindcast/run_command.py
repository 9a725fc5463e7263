"""What the commands do with a hindcast: `hindcast` and `predict`."""

from typing import Any

import xarray as xr

from climreg.cli import values
from climreg.cli.invocation import computed
from climreg.cli.outputs import Extra
from climreg.cli.predicting import Prediction, PredictionRequest
from climreg.errors import ClimregError, OptionError
from climreg.models.hindcast import findings
from climreg.models.hindcast.call import hindcast
from climreg.models.hindcast.result import Hindcast
from climreg.models.hindcast.statistics import split_categories
from climreg.models.hindcast.text import forecast_table
from climreg.models.selection.run_command import open_candidates
from climreg.show import text


def run(*, forecast: str | None, **given: Any) -> None:
    """Run `hindcast`."""
    if forecast and given["group"]:
        raise OptionError("--forecast is for one season. Use --season in place of --group.")
    invocation, arguments = open_candidates(may_lack_predictors=given["trend"], **given)
    check = computed(hindcast(**arguments))
    if not forecast:
        invocation.finish(check)
        return
    times = values.times(forecast, check.settings.time_step or "undated")
    predicted = check.forecast(arguments["x"], pool=arguments["pool"], at=times).compute()
    _check_is_a_forecast(predicted, check, forecast)
    extra = Extra("forecast", _with_cautions(check, predicted), split_categories(predicted))
    invocation.finish(check, [extra], predicted)


def prediction(check: Hindcast, request: PredictionRequest) -> Prediction:
    """Forecast from a saved hindcast."""
    predicted = check.forecast(
        request.x or None, request.level, pool=request.pools or None, at=request.at
    ).compute()
    shown = _with_cautions(check, predicted)
    return Prediction(predicted, shown, split_categories(predicted), centre="predicted")


def _with_cautions(check: Hindcast, forecast: xr.Dataset) -> str:
    cautions = findings.cautions(check, findings.scores_of(check))
    return text.blocks(forecast_table(check, forecast), *cautions)


def _check_is_a_forecast(predicted: xr.Dataset, check: Hindcast, times: str) -> None:
    if predicted["in_sample"].any():
        raise OptionError(
            f"--forecast {times} lies within the years fitted, {check.settings.period}, so it "
            "would not be a forecast. End --period before it."
        )
    if predicted["predicted"].isnull().all():
        raise ClimregError(
            f"A predictor has no value, at its season and lag, for --forecast {times}. See where "
            "each ends with climreg inspect."
        )
