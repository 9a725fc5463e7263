"""What `trend` does for method="sen"."""

import functools

from climreg.core.linear.regression import FitOptions
from climreg.design.terms import TREND_TERM
from climreg.errors import OptionError
from climreg.models.regression.estimation import EstimatorOptions, label_fit, prepare_fit
from climreg.models.regression.settings import FitSettings
from climreg.models.sen.kernel import fit_slopes
from climreg.models.sen.result import SenFit
from climreg.results.problem import Problem


def estimate(problem: Problem, _: EstimatorOptions) -> SenFit:
    """Fit the median of the slopes between pairs of rows."""
    _check_is_a_line(problem)
    prepared = prepare_fit(problem)
    settings = FitSettings.extending(prepared.model_settings(), method="sen")
    options = FitOptions(settings.errors, settings.min_count)
    is_series = not prepared.state.grid.ndim
    values = prepared.state.run(functools.partial(fit_slopes, options=options, is_series=is_series))
    dataset, state = label_fit(prepared, values, settings)
    return SenFit(dataset, state, prepared.origin).finished()


def _check_is_a_line(problem: Problem) -> None:
    is_line = [term.parts for term in problem.terms] == [(), TREND_TERM.parts]
    options = problem.options
    is_plain = options.weights is None and options.errors in ("auto", "serial", "classical")
    if not (is_line and is_plain):
        raise OptionError(
            "method='sen' fits a trend and an intercept only, with no weights or breaks, and with "
            "serial or classical errors. Use least squares for anything else."
        )
