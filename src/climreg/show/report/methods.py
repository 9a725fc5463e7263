"""A paragraph on the methods, to be adapted for a paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

from climreg.core.serial.noise import N_STATIONARY
from climreg.errors import listing
from climreg.show import hindcast_text, selection_text, text

_ERRORS = {
    "serial": (
        "Standard errors, degrees of freedom and p-values allow for serial correlation: the "
        f"sandwich variance was averaged over {N_STATIONARY} stationary noise models and, for "
        "predictors other than time, models with a drift, each weighted by its fit to the low "
        "frequencies of the residuals. Higher frequencies and each calendar month enter with "
        "their observed variance."
    ),
    "control": (
        "The variance of each estimate is its mean square over all segments, as long as the "
        "record, of unforced variability that was given separately."
    ),
    "classical": "Tests take the errors as independent and of equal variance.",
    "neff": (
        "Tests use an effective sample size of n(1 - r)/(1 + r), where r is the lag-1 "
        "autocorrelation of the residuals."
    ),
    "hac": "Standard errors are those of Newey and West, with Bartlett weights.",
    "hc3": (
        "Standard errors are heteroscedasticity-consistent (HC3), and take the errors as "
        "independent."
    ),
    "gls": "The errors were modelled as AR(1), by restricted maximum likelihood.",
}


def of_fit(table: xr.Dataset, terms: Sequence[str]) -> str:
    """Describe a regression or a trend."""
    settings = table.attrs
    how = (
        "generalised"
        if settings["errors"] == "gls"
        else "weighted"
        if settings["weighted"]
        else "ordinary"
    )
    names = ["a linear trend" if term == "trend" else term for term in terms if term != "intercept"]
    model = (
        f"We regressed {_subject(table)} on {_and(names) or 'a constant'} by {how} least squares."
    )
    model += " The model has no intercept." * ("intercept" not in terms)
    errors = _ERRORS[settings["errors"]]
    if "method" in settings:
        model = (
            f"We estimated the trend of {_subject(table)} as the median of pairwise slopes "
            "(Theil-Sen)."
        )
        serial = settings["errors"] == "serial"
        how = "allowing for serial correlation" if serial else "taking the values as independent"
        errors = f"It was tested by ranks, {how}."
    return _paragraph(table, model, errors, _tests(table, table["status"].size))


def of_correlation(table: xr.Dataset) -> str:
    """Describe a correlation."""
    settings, pairs = table.attrs, "other" in table.dims
    subject = (
        f"each pair of {_and(table['other'].values.tolist())}"
        if pairs
        else f"{_subject(table)} with {settings['predictor']}"
    )
    model = f"We computed the {settings['method'].capitalize()} correlation of {subject}"
    model += f", with {settings['given']} held fixed." if "given" in settings else "."
    step = settings.get("lag_step", "1 step")
    if "lag" in table.dims:
        model += (
            f" Lags ran from {int(table['lag'].min())} to {int(table['lag'].max())} in steps of "
            f"{step}, and are positive where the predictor leads."
        )
    elif settings.get("leads"):
        model += f" The predictor leads by {text.lasting(settings['leads'], step)}."
    if "lag" in table.dims or "searched" in settings:
        model += " The p-value of the strongest lag allows for the search."
    else:
        model += " Intervals use Fisher's z."
    errors = _ERRORS[settings["errors"]]
    if settings["errors"] == "serial" and settings.get("symmetric"):
        errors = (
            "P-values allow for serial correlation: r was referred to its distribution given the "
            "two series' spectra, with a random direction in each band of frequency."
        )
    return _paragraph(table, model, errors, _tests(table, table["r"].size))


def of_selection(table: xr.Dataset) -> str:
    """Describe a selection."""
    settings, names = table.attrs, table["term"].values.tolist()
    model = (
        f"We chose among {text.counted(len(names) - settings['forced'], 'candidate predictor')} "
        f"of {_subject(table)}, using {selection_text.method(settings)}."
    )
    forced = [
        f"the {each}" if each in ("intercept", "trend") else each
        for each in names[: settings["forced"]]
    ]
    model += f" Every model held {_and(forced)}." * bool(forced)
    return _paragraph(
        table,
        model,
        _selection_errors(settings),
        "No p-values are given, since the data chose the model.",
    )


def of_hindcast(table: xr.Dataset, predictors: Sequence[str]) -> str:
    """Describe a hindcast."""
    settings = table.attrs
    model = (
        f"We predicted {_subject(table)} from {_and(predictors)}, using "
        f"{hindcast_text.method(table)}."
    )
    validation = (
        f"To verify the model, {hindcast_text.validation(settings)}, as is the climatology "
        "against which skill is measured."
    )
    spread = (
        "Intervals and tercile probabilities take their spread from a "
        f"{settings['inner_folds']}-fold blocked validation inside each fold, which repeats any "
        "selection." * bool(settings["inner_folds"])
    )
    transform = hindcast_text.TRANSFORMS.get(settings["transform"], "")
    noise = (
        "AR(1) noise as red as the predictand" if settings["errors"] == "serial" else "white noise"
    )
    test = (
        f"The one-sided p-value of the correlation comes from up to {settings['replicates']:,} "
        f"repeats of the whole hindcast on {noise}, with an exponential tail beyond the largest. "
        f"{_discoveries(settings, table['status'].size)}" * bool(settings["replicates"])
    )
    return _paragraph(
        table, model, validation, spread, transform and f"{transform.capitalize()}.", test
    )


def _paragraph(table: xr.Dataset, model: str, *rest: str) -> str:
    settings = table.attrs
    data = [
        "period" in settings
        and (
            f"The data are {settings['time_step']} and run from {settings['period']} "
            f"({text.counted(settings['rows'], 'time step')})."
        ).replace(" undated and", ""),
        "prepared" in settings and f"They were prepared as follows. {settings['prepared']}.",
        "lags" in settings and f"Predictors lead as follows: {settings['lags']}.",
        "cycle" in settings and f"The cycle was fitted with the model, as {settings['cycle']}.",
    ]
    sentences = [model, *data, *rest, f"The computations used {settings['source']}."]
    return " ".join(each.strip() for each in sentences if each)


def _subject(table: xr.Dataset) -> str:
    cells = [dim for dim in table["status"].dims if dim not in ("lag", "predictor")]
    name = text.with_units(table.attrs["predictand"], table.attrs["predictand_units"])
    return name + " in each cell" * bool(cells)


def _and(names: Sequence[str]) -> str:
    if len(names) > 12:
        return f"{listing(names[:10])} and {len(names) - 10:,} others"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _tests(table: xr.Dataset, count: int) -> str:
    return (
        f"Tests are two-sided, at the {100 * table.attrs['alpha']:g}% level. "
        f"{_discoveries(table.attrs, count)}"
    )


def _discoveries(settings: Mapping[Any, Any], count: int) -> str:
    return (
        f"Over many tests, the false discovery rate was held to {100 * settings['alpha']:g}% by "
        "the Benjamini-Hochberg procedure." * (count > 1)
    )


def _selection_errors(settings: Mapping[Any, Any]) -> str:
    if settings["criterion"] == "cv":
        return "Folds were runs of consecutive rows."
    if settings["errors"] == "serial" and settings["criterion"] not in (
        "press",
        "gcv",
        "objective",
    ):
        return (
            "To allow for serial correlation, each candidate's share of the penalty was "
            "multiplied by the variance inflation that the noise gives it."
        )
    return ""


def of_checks(table: xr.Dataset) -> str:
    """Describe the diagnostics."""
    model = (
        f"We checked the residuals of {_subject(table)} with the Durbin-Watson, Ljung-Box, "
        "Breusch-Pagan, Jarque-Bera and RESET tests, and by variance inflation, leverage and "
        "Cook's distance."
    )
    return _paragraph(table, model)
