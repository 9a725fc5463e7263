"""What the commands do with a fit: `trend`, `regress` and `predict`."""

from collections.abc import Sequence
from typing import Any

from climreg.cli.invocation import Invocation, computed
from climreg.cli.predicting import Prediction, PredictionRequest
from climreg.errors import OptionError
from climreg.models.regression.call import regress
from climreg.models.regression.extras import ExtraOptions
from climreg.models.regression.result import Fit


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
    invocation = Invocation(source, given)
    y, x = invocation.predictand_and_predictors(formula, predictors)
    control: dict[str, Any] = {"noise": invocation.sources.noise(noise)} if noise else {}
    options = invocation.library_options([*x, *control]) | control
    fit = computed(regress(y, x, lags=invocation.leads(lags), **options))
    invocation.finish(fit, list(extras.of(fit)))


def prediction(fit: Fit, request: PredictionRequest) -> Prediction:
    """Predict from a saved fit."""
    if request.pools:
        raise OptionError(
            f"--pool goes with a selection or a hindcast, and {request.saved} holds a fit. Use -x."
        )
    predicted = fit.predict(request.x or None, request.level, at=request.at)
    return Prediction.of_mean(fit, predicted, "a new observation (lower, upper) and for the mean")
