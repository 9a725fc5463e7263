"""The report of a fit by least squares."""

import math
from collections.abc import Sequence

from climreg.design.spec import INTERCEPT, TREND, Term
from climreg.models.diagnostics.text import verdict_facts
from climreg.models.linear import breaks
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression.report import fit_sections
from climreg.models.regression.result import Fit
from climreg.results.report import methods
from climreg.results.report.sections import Sections
from climreg.results.summary import percent_level
from climreg.show import text

# The assumptions of a larger field are checked on an even sample of its cells.
_MOST_CHECKED = 20_000
_SCATTER_CAPTION = "The predictand against the first predictor, less what any other terms add."
_RESIDUALS_CAPTION = (
    "The residuals. They should show no pattern, and lie on the line of normal quantiles."
)


def sections(fit: LeastSquaresFit, *, search: str = "", own: Sequence[str] = ()) -> Sections:
    """Give what the report adds to the summary.

    `search` says how any terms were chosen, and `own` names the parts of that which are climreg's.
    """
    errors = methods.error_model(fit.settings)
    model = f"{_model(fit)} {search}".strip()
    report = fit_sections(fit, model=model, errors=errors, checks=checks_of(fit), own=own)
    if fit.status.size == 1:
        if breaks.has_bend(fit) and not fit.searched_terms:
            slopes = breaks.slopes_in_words(fit, fit.segments())
            report.findings.insert(0, f"The trend of {fit.settings.predictand} goes {slopes}.")
        report.add_figure(fit, "scatter", _SCATTER_CAPTION)
        report.add_figure(fit, "diagnostics", _RESIDUALS_CAPTION)
    return report


def _model(fit: LeastSquaresFit) -> str:
    if fit.settings.errors == "gls":
        variant = "generalised"
    elif fit.settings.weighted:
        variant = "weighted"
    else:
        variant = "ordinary"
    names = [_in_words(fit, term) for term in fit.state.matrix.spec.terms if term.parts]
    predictors = methods.and_joined(names) or "a constant"
    model = f"We regressed {methods.subject(fit)} on {predictors} by {variant} least squares."
    if INTERCEPT not in fit.terms:
        model += " The model has no intercept."
    return model


def _in_words(fit: LeastSquaresFit, term: Term) -> str:
    if term.shape is None:
        return "a linear trend" if term.name == TREND else term.name
    since = term.parts[0].since
    return f"a {term.shape}" + ("" if since is None else f" in {breaks.when(fit, since)}")


def checks_of(fit: Fit) -> text.Text:
    """Give the verdicts of a fit's diagnostics, on a sample of the cells of a large field."""
    if not fit.holds_y:
        return text.paragraph(
            "A saved field does not hold y, which the checks need. Make the report with the fit, "
            "or give it y again."
        )
    sizes = fit.status.sizes
    stride = 1
    while math.prod(math.ceil(size / stride) for size in sizes.values()) > _MOST_CHECKED:
        stride += 1
    sample = fit.isel(dict.fromkeys(sizes, slice(None, None, stride)))

    remarks = []
    if stride > 1:
        remarks.append(f"These checks are of an even sample of {sample.status.size:,} cells.")
    if sizes:
        remarks.append(
            f"Chance alone puts about {percent_level(fit.settings.alpha)} of the cells in doubt on "
            "each test."
        )
    return text.blocks(*remarks, text.facts(verdict_facts(sample.diagnostics()).items()))
