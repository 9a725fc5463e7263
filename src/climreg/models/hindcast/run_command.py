"""What the commands do with a hindcast: `hindcast` and `predict`."""

from typing import Any

import xarray as xr

from climreg.cli import values
from climreg.cli.invocation import computed
from climreg.cli.outputs import Extra
from climreg.cli.predicting import Prediction, PredictionRequest
from climreg.errors import ClimregError, OptionError
from climreg.models.hindcast import combination, findings
from climreg.models.hindcast.call import hindcast
from climreg.models.hindcast.forecasts import masked
from climreg.models.hindcast.result import Hindcast
from climreg.models.hindcast.statistics import split_categories
from climreg.models.hindcast.text import forecast_table
from climreg.models.selection.run_command import open_candidates
from climreg.show import text


def run(
    *,
    forecast: str | None,
    combine: bool,
    components: str | None,
    terciles_of: str | None,
    **given: Any,
) -> None:
    """Run `hindcast`."""
    if (forecast or combine) and given["group"]:
        raise OptionError(
            "--forecast and --combine are for one season. Use --season in place of --group."
        )
    asked = _take_questions(given, forecast)
    invocation, arguments = open_candidates(may_lack_predictors=given["trend"], **given)
    arguments |= {"base": terciles_of, "components": _counts(components)}
    models = _one_for_each_pool(arguments) if combine else {"": arguments}
    checks = {name: computed(hindcast(**model)) for name, model in models.items()}
    check = combination.combine(checks) if combine else checks[""]
    if not forecast:
        invocation.finish(check)
        return
    times = values.times(forecast, check.settings.time_step or "undated")
    masks = {name: asked.pop(name) for name in ("dry", "min_skill")}
    each = [
        checks[name].forecast(model["x"], pool=model["pool"], at=times, **asked).compute()
        for name, model in models.items()
    ]
    predicted = combination.combine(each, hindcast=check) if combine else each[0]
    _check_is_a_forecast(predicted, check, forecast)
    predicted = masked(predicted, check.msss, **masks)
    extra = Extra("forecast", _with_cautions(check, predicted), split_categories(predicted))
    invocation.finish(check, [extra], predicted)


def prediction(check: Hindcast, request: PredictionRequest) -> Prediction:
    """Forecast from a saved hindcast."""
    predicted = check.forecast(
        request.x or None, request.level, pool=request.pools or None, at=request.at
    ).compute()
    shown = _with_cautions(check, predicted)
    return Prediction(predicted, shown, split_categories(predicted), centre="predicted")


def _take_questions(given: dict[str, Any], forecast: str | None) -> dict[str, Any]:
    """Remove the forecast's options from those `given`, and name them as the library does."""
    asked = {name: given.pop(name) for name in ("threshold", "quantile", "dry", "min_skill")}
    if not forecast and any(value is not None for value in asked.values()):
        raise OptionError("--threshold, --quantile, --dry and --min-skill need --forecast.")
    for name in ("threshold", "quantile"):
        words = asked.pop(name)
        asked[f"{name}s"] = values.numbers(words, f"--{name}") if words else ()
    return asked


def _counts(components: str | None) -> Any:
    if components is None:
        return None
    counts = [
        int(n) if n.is_integer() else n
        for n in map(float, values.numbers(components, "--components"))
    ]
    return counts[0] if len(counts) == 1 else tuple(counts)


def _one_for_each_pool(arguments: dict[str, Any]) -> dict[str, dict[str, Any]]:
    pools = arguments["pool"] or {}
    if len(pools) < 2:
        raise OptionError("--combine averages the models of several pools. Give --pool twice.")
    models = {}
    for name, pool in pools.items():
        lags = {
            key: lag
            for key, lag in (arguments["lags"] or {}).items()
            if key == name or key not in pools
        }
        models[name] = arguments | {"pool": {name: pool}, "lags": lags or None}
    return models


def _with_cautions(check: Hindcast, forecast: xr.Dataset) -> str:
    cautions = findings.cautions(check, findings.scores_of(check))
    if forecast["extrapolated"].any() and check.state.compresses:
        cautions.append("A predictor lies outside all that the model has seen. Check its units.")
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
