"""What the commands do with a fit: `trend`, `regress` and `predict`."""

import functools
from collections.abc import Sequence
from typing import Any

import click

from climreg.cli import values
from climreg.cli.invocation import Invocation, computed
from climreg.cli.predicting import Prediction, PredictionRequest
from climreg.design.breaks import is_search
from climreg.errors import OptionError
from climreg.models.regression.asked.events import EventOptions
from climreg.models.regression.asked.extras import ExtraOptions
from climreg.models.regression.call import regress
from climreg.models.regression.follow_up import FollowUp
from climreg.models.regression.result import Fit
from climreg.show import text


def run(
    *,
    source: str,
    predictors: Sequence[str] = (),
    lags: Sequence[str] = (),
    formula: str | None = None,
    noise: str | None = None,
    **given: Any,
) -> None:
    """Run `trend` or `regress`."""
    extras = ExtraOptions.take(given)
    follow_up = FollowUp.take(given)
    events = EventOptions.take(given)
    trials = given.pop("trials")
    _read_model_options(given)
    follow_up.check(is_running=given["window"] is not None, has_extras=extras.asks_for_any)
    if events.attribute and (follow_up.ensemble or follow_up.versus or follow_up.compare):
        raise OptionError("--attribute goes with none of --ensemble, --versus and --compare.")
    if given.get("group") and extras.ellipse:
        raise OptionError("--ellipse is for one season. Use --season in place of --group.")

    invocation = Invocation(source, given)
    sources = invocation.sources
    y, x = invocation.predictand_and_predictors(formula, predictors)
    control: dict[str, Any] = {"noise": sources.noise(noise)} if noise else {}
    if trials is not None:
        trials = int(trials) if trials.isdecimal() else sources.weights(trials)
    others = follow_up.other_records(sources, formula)
    options = invocation.library_options([*x, *control, *others]) | control
    options["trials"] = trials
    options["lags"] = invocation.leads(lags)
    follow_up.check_files(invocation)

    fit = computed(regress(y, x, **options))
    shown = follow_up.result(fit, functools.partial(regress, y=y, x=x, **options), others)
    found = [*extras.of(fit), *events.extras(fit)]
    if events.attribute:
        fit = shown = computed(events.attribution(fit))
    follow_up.write_series(fit, invocation)
    invocation.finish(shown, found)
    if shown is not fit and fit.notes:
        click.echo(text.note_lines(fit.notes), err=True)


def _read_model_options(given: dict[str, Any]) -> None:
    """Turn the text of some options into what `regress` takes."""
    if given.pop("jump_only"):
        given["jump"] = "only"
    if given["breaks"] is not None and not is_search(given["breaks"]):
        given["breaks"] = values.names(given["breaks"])
    if given["window"] != "all":
        given["window"] = values.lag_scan(given["window"])
    if given["quantile"] is not None:
        quantiles = values.numbers(given["quantile"], "--quantile")
        given["quantile"] = quantiles if len(quantiles) > 1 else quantiles[0]
    given["reference"] = values.pairs(given.get("reference", ()), "--reference") or None


def prediction(fit: Fit, request: PredictionRequest) -> Prediction:
    """Predict from a saved fit."""
    if request.pools:
        raise OptionError(
            f"--pool goes with a selection or a hindcast, and {request.saved} holds a fit. Use -x."
        )
    predicted = fit.predict(request.x or None, request.level, at=request.at)
    of = "a new observation (lower, upper) and for the mean"
    if "quantile" in fit.settings.model:
        of = f"{fit.settings.model}, which is listed as the mean"
        predicted = predicted.drop_vars(["lower", "upper"])
    return Prediction.of_mean(fit, predicted, of)
