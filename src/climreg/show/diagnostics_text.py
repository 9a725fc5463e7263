"""The checks of a fit's assumptions, in plain words."""

import numpy as np
import xarray as xr

from climreg.show import text

_ALLOWING = ("serial", "neff", "hac", "gls", "control")
# For each check: the variable that is NaN where it was not made, and what passing and failing mean.
_WORDS = {
    "independence": (
        "durbin_watson",
        "No sign of serial correlation.",
        "The residuals are serially correlated.",
    ),
    "constant variance": (
        "breusch_pagan_pvalue",
        "No sign that the variance changes with the predictors.",
        "The variance changes with the predictors. Give weights if the variances are known, or use "
        "errors hc3 if the rows are independent. If y is an amount, never negative, try its sqrt.",
    ),
    "normality": (
        "jarque_bera",
        "The residuals look normal.",
        "The residuals are skewed or heavy-tailed, which harms intervals for a new observation "
        "more than tests. If y is an amount, never negative, try its sqrt.",
    ),
    "linearity": (
        "reset_pvalue",
        "No sign of curvature.",
        "The relation is curved. Try poly or an interaction, or the log of a positive predictor.",
    ),
    "annual cycle": (
        "cycle_pvalue",
        "No cycle is left in the residuals.",
        "An annual cycle is left in the residuals. Fit it with the option cycle.",
    ),
    "collinearity": (
        "condition_number",
        "The predictors can be told apart.",
        "Some predictors nearly repeat others, so their separate coefficients are poorly known. "
        "Test them jointly, or drop one.",
    ),
    "leverage": (
        "max_leverage",
        "No row has extreme predictors.",
        "A row has extreme predictors, and much pull on the fit.",
    ),
    "outliers": (
        "outlier",
        "No residual is too large for chance.",
        "A residual is too large for chance. Check that value.",
    ),
    "influence": (
        "max_cooks_distance",
        "No single row decides the fit.",
        "One row moves the fit a long way. Check it, and refit without it.",
    ),
}


def verdicts(checks: xr.Dataset) -> dict[str, str]:
    """Give a sentence or two for each check."""
    found = {}
    for name, (variable, fine, doubt) in _WORDS.items():
        made, failed = int(checks[variable].count()), int(checks["failed"].sel(check=name).sum())
        if name == "independence":
            errors = checks.attrs["errors"]
            doubt += (
                f" The {errors} errors allow for that."
                if errors in _ALLOWING
                else " These p-values are not to be trusted: use serial errors."
            )
        if not made:
            found[name] = "Not checked: it does not apply to this fit."
        elif checks["status"].ndim:
            # A test fails in some cells by chance alone.
            by_chance = 2 * checks.attrs["alpha"] * made
            found[name] = (
                f"In doubt in {text.percent(failed / made)} of the cells."
                + f" {doubt}" * (failed > by_chance)
            )
        else:
            found[name] = doubt if failed else fine
    return found


def summary(checks: xr.Dataset) -> text.Text:
    """List the verdicts, for a series with their evidence."""
    evidence = {} if checks["status"].ndim else _evidence(checks)
    lines = []
    for name, verdict in verdicts(checks).items():
        shown = evidence.get(name) and not verdict.startswith("Not checked")
        lines.append((name.capitalize(), verdict + (f" ({evidence[name]})" if shown else "")))
    residuals = "least-squares residuals" if checks.attrs["errors"] == "gls" else "residuals"
    return text.heading(f"Checks on the {residuals} of {checks.attrs['predictand']}", lines)


def _evidence(checks: xr.Dataset) -> dict[str, str]:
    def value(name: str) -> str:
        return text.number(float(checks[name]), 3)

    def test(label: str, name: str) -> str:
        return f"{label} {value(name)}, p {text.pvalue(float(checks[f'{name}_pvalue']))}"

    def where(name: str) -> str:
        sizes = np.abs(checks[name].to_numpy())
        if np.isnan(sizes).all():
            return ""
        dim, row = checks[name].dims[0], int(np.nanargmax(sizes))
        return (
            f" at {text.label(checks.indexes[dim][row])}"
            if dim in checks.indexes
            else f" in row {row + 1}"
        )

    vif = checks["vif"].to_numpy()
    worst = (
        f"VIF {text.number(vif.max(), 3)} for {checks['predictor'].values[vif.argmax()]}, "
        if vif.size
        else ""
    )
    return {
        "independence": f"lag-1 r {value('lag1')}; {test('Durbin-Watson', 'durbin_watson')}; "
        + test("Ljung-Box", "ljung_box"),
        "constant variance": test("Breusch-Pagan", "breusch_pagan"),
        "normality": test("Jarque-Bera", "jarque_bera"),
        "linearity": test("RESET F", "reset"),
        "annual cycle": test("F", "cycle"),
        "collinearity": f"{worst}condition number {value('condition_number')}",
        "leverage": f"largest {value('max_leverage')}{where('leverage')}",
        "outliers": test("largest studentised", "outlier") + where("studentised"),
        "influence": f"Cook's distance {value('max_cooks_distance')}{where('cooks_distance')}",
    }
