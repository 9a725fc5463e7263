"""What each check found, in plain words."""

from typing import NamedTuple

import xarray as xr

from climreg.results.settings import Settings
from climreg.show import text

NOT_CHECKED = "Not checked: it does not apply to this fit."
_ALLOW_FOR_CORRELATION = ("serial", "neff", "hac", "gls", "control")


class _Check(NamedTuple):
    """A variable that is NaN where the check was not made, and what passing and failing mean."""

    variable: str
    passed: str
    failed: str


_CHECKS = {
    "independence": _Check(
        "durbin_watson",
        "No sign of serial correlation.",
        "The residuals are serially correlated.",
    ),
    "constant variance": _Check(
        "breusch_pagan_pvalue",
        "No sign that the variance changes with the predictors.",
        "The variance changes with the predictors. Give weights if the variances are known, or use "
        "errors hc3 if the rows are independent. If y is an amount, never negative, try its sqrt.",
    ),
    "normality": _Check(
        "jarque_bera",
        "The residuals look normal.",
        "The residuals are skewed or heavy-tailed, which harms intervals for a new observation "
        "more than tests. If y is an amount, never negative, try its sqrt.",
    ),
    "linearity": _Check(
        "reset_pvalue",
        "No sign of curvature.",
        "The relation is curved. Try poly or an interaction, or the log of a positive predictor.",
    ),
    "annual cycle": _Check(
        "cycle_pvalue",
        "No cycle is left in the residuals.",
        "An annual cycle is left in the residuals. Fit it with the option cycle.",
    ),
    "collinearity": _Check(
        "condition_number",
        "The predictors can be told apart.",
        "Some predictors nearly repeat others, so their separate coefficients are poorly known. "
        "Test them jointly, or drop one.",
    ),
    "leverage": _Check(
        "max_leverage",
        "No row has extreme predictors.",
        "A row has extreme predictors, and much pull on the fit.",
    ),
    "outliers": _Check(
        "outlier",
        "No residual is too large for chance.",
        "A residual is too large for chance. Check that value.",
    ),
    "influence": _Check(
        "max_cooks_distance",
        "No single row decides the fit.",
        "One row moves the fit a long way. Check it, and refit without it.",
    ),
}
# What a failure means where the residuals are the normal scores of a law that is not Gaussian.
_OF_ANOTHER_LAW = {
    "constant variance": "The spread changes with the predictors otherwise than the model has it.",
    "normality": "The values do not follow the fitted law. Its tails and intervals are in doubt.",
}


def share_by_chance(settings: Settings) -> float:
    """Give the share of a map's cells beyond which chance no longer explains a failed test."""
    return 2 * settings.alpha


def verdicts(checks: xr.Dataset, settings: Settings) -> dict[str, str]:
    """Give a sentence or two for each check."""
    return {name: _verdict(name, checks, settings) for name in _CHECKS}


def _verdict(name: str, checks: xr.Dataset, settings: Settings) -> str:
    check = _CHECKS[name]
    n_checked = int(checks[check.variable].count())
    n_failed = int(checks["failed"].sel(check=name).sum())
    if not n_checked:
        return NOT_CHECKED
    doubt = check.failed
    if checks.attrs.get("method") and name in _OF_ANOTHER_LAW:
        doubt = _OF_ANOTHER_LAW[name]
    if name == "independence":
        doubt += f" {_whether_allowed_for(settings.errors)}"
    if not checks["status"].ndim:
        return doubt if n_failed else check.passed
    verdict = f"In doubt in {text.percent(n_failed / n_checked)} of the cells."
    if n_failed > share_by_chance(settings) * n_checked:
        verdict += f" {doubt}"
    return verdict


def _whether_allowed_for(errors: str) -> str:
    if errors in _ALLOW_FOR_CORRELATION:
        return f"The {errors} errors allow for that."
    return "These p-values are not to be trusted: use serial errors."
