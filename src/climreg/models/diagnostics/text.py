"""The summary of a fit's checks."""

import numpy as np
import xarray as xr

from climreg.models.diagnostics.result import Diagnostics
from climreg.models.diagnostics.verdicts import NOT_CHECKED
from climreg.show import text


def summary(checks: Diagnostics) -> text.Text:
    """List the verdicts."""
    settings = checks.settings
    residuals = "least-squares residuals" if settings.errors == "gls" else "residuals"
    title = f"Checks on the {residuals} of {settings.predictand}"
    return text.heading(title, verdict_facts(checks).items())


def verdict_facts(checks: Diagnostics) -> dict[str, str]:
    """Give a labelled line for each check. For a series, it has the evidence too."""
    evidence = _evidence(checks.dataset) if not checks.status.ndim else {}
    facts = {}
    for name, verdict in checks.verdicts.items():
        if name in evidence and verdict != NOT_CHECKED:
            verdict += f" ({evidence[name]})"
        facts[name.capitalize()] = verdict
    return facts


def _evidence(checks: xr.Dataset) -> dict[str, str]:
    def value(name: str) -> str:
        return text.number(float(checks[name]), 3)

    def test(label: str, name: str) -> str:
        return f"{label} {value(name)}, p {text.pvalue(float(checks[f'{name}_pvalue']))}"

    correlation = [
        f"lag-1 r {value('lag1')}",
        test("Durbin-Watson", "durbin_watson"),
        test("Ljung-Box", "ljung_box"),
    ]
    cooks_distance = value("max_cooks_distance") + _where_largest(checks, "cooks_distance")
    return {
        "independence": "; ".join(correlation),
        "constant variance": test("Breusch-Pagan", "breusch_pagan"),
        "normality": test("Jarque-Bera", "jarque_bera"),
        "linearity": test("RESET F", "reset"),
        "annual cycle": test("F", "cycle"),
        "collinearity": f"{_worst_vif(checks)}condition number {value('condition_number')}",
        "leverage": f"largest {value('max_leverage')}{_where_largest(checks, 'leverage')}",
        "outliers": test("largest studentised", "outlier") + _where_largest(checks, "studentised"),
        "influence": f"Cook's distance {cooks_distance}",
    }


def _where_largest(checks: xr.Dataset, name: str) -> str:
    """Name the row at which a statistic is largest in size, if the rows' values were kept."""
    if name not in checks or checks[name].isnull().all():
        return ""
    row = int(np.nanargmax(np.abs(checks[name].to_numpy())))
    dim = checks[name].dims[0]
    if dim in checks.indexes:
        return f" at {text.label(checks.indexes[dim][row])}"
    return f" in row {row + 1}"


def _worst_vif(checks: xr.Dataset) -> str:
    vif = checks["vif"].to_numpy()
    if not vif.size:
        return ""
    return f"VIF {text.number(vif.max(), 3)} for {checks['predictor'].values[vif.argmax()]}, "
