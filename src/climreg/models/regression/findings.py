"""What a fit shows, in plain words."""

import xarray as xr

from climreg.core.status import Status
from climreg.design.spec import TREND, DesignSpec, Term
from climreg.errors import listing
from climreg.models.regression.result import Fit
from climreg.results.report import findings
from climreg.results.report.findings import MOST_DESCRIBED, amount


def of_series(fit: Fit) -> list[str]:
    """Describe the terms of one series' fit, most certain first if they are many."""
    settings = fit.settings
    table = fit.tabulated().squeeze(fit.status.dims)
    if int(table["status"]) & Status.CONSTANT:
        return [f"{settings.predictand} does not vary, so there is nothing to explain or test."]
    terms = fit.slopes
    if len(terms) > MOST_DESCRIBED:
        terms = sorted(terms, key=lambda term: float(table["pvalue"].sel(term=term).fillna(1)))
    sentences = [_of_term(fit, term, table.sel(term=term)) for term in terms[:MOST_DESCRIBED]]
    sentences += findings.left_to_tables(len(terms), "term")
    r2 = float(table["r2"])
    if r2 >= 0:
        variance = "variance that the cycle leaves" if settings.cycle else "variance"
        sentences.append(f"The model explains {r2:.0%} of the {variance}.")
    return sentences + _misled_by_independence(table.sel(term=terms), settings.alpha)


def _of_term(fit: Fit, name: str, test: xr.Dataset) -> str:
    if test["coef"].isnull():
        return f"The term {name} could not be estimated. The notes below say why."
    coef = float(test["coef"])
    term = fit.state.matrix.spec.terms[fit.terms.index(name)]
    effect = _effect(fit, term, coef, test["units"].item())
    # The sentence gives a fall as a positive amount, and the interval keeps its sign.
    interval = "interval of the coefficient" if coef < 0 else "interval"
    return f"{effect}. {findings.of_test(test, fit.settings, interval=interval)}"


def _effect(fit: Fit, term: Term, coef: float, units: str) -> str:
    """Say what a coefficient means, where it has a plain meaning."""
    settings = fit.settings
    spec = fit.state.matrix.spec
    if not term.parts:
        return f"The mean of {settings.predictand} is {amount(coef, units)}"
    if term.shape == "bend":
        return f"At the bend the trend changes by {amount(coef, units)}"
    if term.shape == "jump":
        return f"At the break {settings.predictand} jumps by {amount(coef, units)}"
    if term.name == TREND and any(other.shape == "bend" for other in spec.terms):
        return f"Before any bend the trend is {amount(coef, units)}"
    part = term.parts[0]
    lacks_reference = part.level is not None and not spec.intercept
    if lacks_reference or not _moves_alone(term, spec):
        return f"The coefficient of {term.name} is {amount(coef, units)}"

    direction = "higher" if coef > 0 else "lower"
    differs = f"is {direction} by {amount(abs(coef), settings.predictand_units)}"
    if part.level is not None:
        reference = spec.levels[str(part.variable)][0]
        effect = f"{differs} where {part.variable} is {part.level} than where it is {reference}"
    elif term.name == TREND:
        moved = "rose" if coef > 0 else "fell"
        effect = f"{moved} by {amount(abs(coef), units)}{findings.over_period(settings)}"
    else:
        effect = f"{differs} for each unit of {term.name}"
    if any(other.parts and other.group != term.group for other in spec.terms):
        effect += ", with the other terms held fixed"
    return f"{settings.predictand} {effect}"


def _moves_alone(term: Term, spec: DesignSpec) -> bool:
    """Tell whether the other terms can be held fixed. A power or an interaction cannot."""
    if len(term.parts) > 1:
        return False
    variable = (term.parts[0].variable, term.parts[0].lag)
    for other in spec.terms:
        for part in other.parts:
            is_other_level = len(other.parts) == 1 and part.level
            if other is not term and (part.variable, part.lag) == variable and not is_other_level:
                return False
    return True


def _misled_by_independence(table: xr.Dataset, alpha: float) -> list[str]:
    if "pvalue_classical" not in table:
        return []
    misled = (table["pvalue_classical"] <= alpha) & (table["pvalue"] > alpha)
    if not misled.any():
        return []
    names = listing(table["term"].to_numpy()[misled.to_numpy()])
    return [f"A test that took the errors as independent would have called {names} significant."]
