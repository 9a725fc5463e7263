"""What may be asked of a forecast beyond its terciles, and the cells in which it is withheld."""

from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.hindcast.forecast import Questions
from climreg.errors import OptionError
from climreg.models.hindcast.settings import HindcastSettings

# What a model says, as against what climatology does.
ISSUED = ("predicted", "lower", "upper", "probability", "exceedance", "quantile")


def read_questions(
    thresholds: ArrayLike, quantiles: ArrayLike, settings: HindcastSettings
) -> Questions:
    """Check the options of `Hindcast.forecast` that have these names."""
    values = _numbers("thresholds", thresholds)
    shares = _numbers("quantiles", quantiles)
    if not all(0 < share < 1 for share in shares):
        raise OptionError(f"quantiles={quantiles!r} are not all between 0 and 1, as 0.2 is.")
    if (values or shares) and not settings.has_probabilities:
        raise OptionError(
            "thresholds= and quantiles= need a hindcast with intervals. Leave them out, or "
            "intervals=False."
        )
    return Questions(values, shares)


def question_coords(questions: Questions) -> dict[str, Any]:
    """Label the dimensions of `exceedance` and `quantile`."""
    labels = {"exceeded": questions.values, "share": questions.shares}
    return {dim: list(values) for dim, values in labels.items() if values}


def masked(
    forecast: xr.Dataset, msss: xr.DataArray, dry: float | None, min_skill: float | None
) -> xr.Dataset:
    """Blank the cells that are too dry, or have too little skill."""
    masks: list[Any] = []
    if dry is not None:
        masks.append(forecast["climatology"] >= _numbers("dry", dry)[0])
    if min_skill is not None:
        masks.append(msss.variable >= _numbers("min_skill", min_skill)[0])
    for is_kept in masks:
        blanked = {name: forecast[name].where(is_kept) for name in ISSUED if name in forecast}
        forecast = forecast.assign(blanked)
    return forecast


def _numbers(option: str, given: ArrayLike) -> list[float]:
    values = np.ravel(np.array(given, object)).tolist()
    if not all(isinstance(value, Real) and np.isfinite(float(value)) for value in values):
        raise OptionError(f"{option}={given!r} is not a number, or a list of them.")
    return sorted({float(value) for value in values})
