"""A predictand, predictors and terms, from keyword options or from a formula."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from climreg.api.request import Request
from climreg.api.result import Origin
from climreg.design.columns import Columns, transformed_response
from climreg.design.formula import parse_formula
from climreg.design.matrix import DesignMatrix, build_matrix
from climreg.design.pool import pool_rows
from climreg.design.spec import Part, Term
from climreg.design.terms import terms_from_options
from climreg.errors import OptionError, check_choice
from climreg.labelled.align import Timeline
from climreg.labelled.inputs import Predictand, Predictors, as_pandas, as_predictand, numeric
from climreg.labelled.predictors import as_predictors, row_variables
from climreg.labelled.samples import Samples


@dataclass(frozen=True)
class Problem:
    """What is to be fitted. `response` holds the functions that y has been put through."""

    y: Samples
    predictors: Mapping[str, Samples]
    terms: list[Term]
    asked: Request
    response: tuple[str, ...] = ()

    @property
    def variables(self) -> list[Samples]:
        """Y and the predictors."""
        return [self.y, *self.predictors.values()]

    @property
    def origin(self) -> Origin:
        """The files that they were read from."""
        return Origin.of(self.variables)

    def build(
        self, per: str, pooled: Sequence[Part] = (), n_forced: int | None = None
    ) -> tuple[DesignMatrix, Timeline, list[str]]:
        """Line the data up and make the design. Also gives the notes made on the way.

        The rows are also to have the `pooled` predictors, which no term uses. `n_forced` is as in
        `build_matrix`.
        """
        asked = self.asked
        parts = [part for term in self.terms for part in term.parts] + list(pooled)
        in_time = any(part.lag or part.variable is None for part in parts)
        timeline = asked.timeline(self.y, self.predictors.values(), needs_time=in_time)
        notes = [note for each in self.variables for note in each.notes]
        columns = Columns(self.y, self.predictors, timeline, asked.screen, notes)
        also = {str(part.variable): pool_rows(columns, part) for part in pooled}
        model = build_matrix(
            columns,
            self.terms,
            cycle=asked.cycle_wanted,
            per=per,
            weights=asked.weight_samples,
            also=also,
            n_forced=n_forced,
        )
        prepared = {
            name: (each.steps, each.file_name)
            for name, each in self.predictors.items()
            if each.steps
        }
        units = {name: each.units for name, each in self.predictors.items() if each.units}
        spec = replace(model.spec, response=self.response, prepared=prepared, units=units)
        return asked.with_coverage(replace(model, spec=spec), self.y, timeline), timeline, notes


def pose(
    y: Predictand | str,
    x: Predictors | None,
    asked: Request,
    *,
    dim: Hashable | None,
    trend: bool,
    intercept: bool,
    lags: object,
) -> Problem:
    """Read the arguments that `regress` describes."""
    for name, value in {"trend": trend, "intercept": intercept}.items():
        check_choice(name, value, [True, False])
    if not (isinstance(y, str) and (x is not None or "~" in y)):
        predictand = as_predictand(y, dim)
        predictors = as_predictors(x, predictand, predictand.dim, keep_time=not trend)
        terms = terms_from_options(
            predictors, intercept=bool(intercept), trend=bool(trend), lags=lags
        )
        return Problem(predictand, predictors, terms, asked)
    if x is None or lags is not None:
        raise OptionError("A formula needs its data as the second argument, and lags as lag(x, 3).")
    problem = _from_formula(y, x, dim, asked)
    line = terms_from_options({}, intercept=False, trend=bool(trend), lags=None)
    constant = [term for term in problem.terms if not term.parts and intercept]
    return replace(
        problem, terms=constant + line + [t for t in problem.terms if t.parts and t not in line]
    )


def _from_formula(text: str, data: Predictors, dim: Hashable | None, asked: Request) -> Problem:
    data = as_pandas(data)
    variables = as_predictors(data, None, dim, keep_time=False)
    times = row_variables(data, variables)
    weighing = asked.weights if isinstance(asked.weights, str) else None
    names = [name for name in variables if name != weighing]
    formula = parse_formula(text, names, others=[*times, *variables.keys() - names])
    variables |= times
    if weighing in variables:
        asked = replace(asked, weights=variables[weighing].array)
    y, functions = variables[str(formula.response.variable)], formula.response.functions
    parts = [term.parts for term in formula.terms]
    if (formula.response,) in parts:
        raise OptionError(f"{y.name} is on both sides of the formula. For its past, use lag.")
    # Months as a category are the annual cycle, which is not to be fitted twice.
    if asked.cycle == "auto" and any(
        (Part(name, categorical=True),) in parts for name in ("month", "Month")
    ):
        asked = replace(asked, cycle=False)
    used = {part.variable for each in parts for part in each}
    y = transformed_response(
        replace(y, array=numeric(y.array, y.name)), functions, screen=asked.screen
    )
    return Problem(
        y, {n: each for n, each in variables.items() if n in used}, formula.terms, asked, functions
    )
