"""What is to be fitted, read from keyword options or from a formula."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

from climreg.design.columns import transformed_response
from climreg.design.formula import parse_formula
from climreg.design.spec import Part, Term
from climreg.design.terms import TREND_TERM, terms_from_options
from climreg.errors import OptionError, check_choice
from climreg.labelled.inputs import Predictand, Predictors, as_numeric, as_pandas, as_predictand
from climreg.labelled.predictors import as_predictors, row_variables
from climreg.labelled.regridding import on_places_of
from climreg.labelled.samples import Samples
from climreg.results.options import SharedOptions

_MONTHS_AS_CATEGORY = [(Part(name, categorical=True),) for name in ("month", "Month")]


@dataclass(frozen=True)
class Problem:
    """A predictand, its predictors and the model's terms, not yet lined up with each other.

    In "log(rain) ~ soi", the `response_variable` is "rain", and `response` holds the functions
    that it has been put through to make y. `references` gives the base level of some categories.
    """

    y: Samples
    predictors: Mapping[str, Samples]
    terms: list[Term]
    options: SharedOptions
    response: tuple[str, ...] = ()
    response_variable: str | None = None
    references: Mapping[str, object] = field(default_factory=dict)

    @property
    def variables(self) -> list[Samples]:
        """Y and the predictors."""
        return [self.y, *self.predictors.values()]


def read_problem(
    y: Predictand | str,
    x: Predictors | None,
    options: SharedOptions,
    *,
    dim: Hashable | None = None,
    trend: bool = False,
    intercept: bool = True,
    lags: object = None,
) -> Problem:
    """Read the arguments that `climreg.regress` describes."""
    check_choice("trend", trend, [True, False])
    check_choice("intercept", intercept, [True, False])
    is_formula = isinstance(y, str) and (x is not None or "~" in y)
    if not is_formula:
        predictand = as_predictand(y, dim)
        predictors = as_predictors(x, predictand, predictand.dim, keep_time=not trend)
        predictors = on_places_of(predictand, predictors, options.regrid)
        terms = terms_from_options(
            predictors, intercept=bool(intercept), trend=bool(trend), lags=lags
        )
        return Problem(predictand, predictors, terms, options)

    if x is None or lags is not None:
        raise OptionError("A formula needs its data as the second argument, and lags as lag(x, 3).")
    problem = _from_formula(str(y), x, dim, options)
    terms = []
    if intercept:
        terms += [term for term in problem.terms if not term.parts]
    if trend:
        terms.append(TREND_TERM)
    terms += [term for term in problem.terms if term.parts and term not in terms]
    return replace(problem, terms=terms)


def _from_formula(
    text: str, data: Predictors, dim: Hashable | None, options: SharedOptions
) -> Problem:
    data = as_pandas(data)
    variables = as_predictors(data, None, dim, keep_time=False)
    times = row_variables(data, variables)
    weights_name = options.weights if isinstance(options.weights, str) else None
    names = [name for name in variables if name != weights_name]
    formula = parse_formula(text, names, others=[*times, *variables.keys() - names])
    variables |= times
    if weights_name in variables:
        options = replace(options, weights=variables[weights_name].array)

    y = variables[str(formula.response.variable)]
    products = [term.parts for term in formula.terms]
    if (formula.response,) in products:
        raise OptionError(f"{y.name} is on both sides of the formula. For its past, use lag.")
    # Months as a category are the annual cycle, which is not to be fitted twice.
    if options.cycle == "auto" and any(months in products for months in _MONTHS_AS_CATEGORY):
        options = replace(options, cycle=False)

    functions = formula.response.functions
    y = replace(y, array=as_numeric(y.array, y.name))
    y = transformed_response(y, functions, screen=options.screen)
    used = {part.variable for parts in products for part in parts}
    predictors = {name: variable for name, variable in variables.items() if name in used}
    predictors = on_places_of(y, predictors, options.regrid)
    return Problem(y, predictors, formula.terms, options, functions, formula.response.variable)
