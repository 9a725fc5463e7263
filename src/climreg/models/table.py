"""The table of families. It serves `load`, the top-level names and the command.

It names modules and imports none until they are needed, so every layer may read it, and
`climreg --help` loads no NumPy. docs/architecture.md says how to add a family.
"""

import importlib
import importlib.util
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Family:
    """One kind of model.

    Attributes
    ----------
    module
        A package with a file for each job (`call.py`, `result.py`, `text.py` and so on), or one
        module that does them all.
    verbs
        Its functions, which become `climreg.VERB` and the commands `climreg VERB`.
    types
        Its public classes. The first is its result.
    estimator
        The value of `method=` with which `regress` and `trend` turn to this family.
    options
        The keywords of a verb that turn to this family, some with their value: "family=gev".
    joins_cells
        That it is a method of whole fields, so that one cell has no result alone.
    """

    module: str
    verbs: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    estimator: str | None = None
    options: tuple[str, ...] = ()
    joins_cells: bool = False

    def find(self, job: str, name: str) -> Any:
        """Give what the file `job` calls `name`, or None if the family has no such thing."""
        module = importlib.import_module(self.module)
        is_package = hasattr(module, "__path__")
        if is_package:
            if importlib.util.find_spec(f"{self.module}.{job}") is None:
                return None
            module = importlib.import_module(f"{self.module}.{job}")
        return getattr(module, name, None)

    def result_type(self) -> Any:
        """Give the class of its result."""
        return self.find("result", self.types[0])

    def defines(self, cls: type) -> bool:
        """Tell whether a class is this family's."""
        return f"{cls.__module__}.".startswith(f"{self.module}.")


FAMILIES = [
    Family("climreg.models.regression", verbs=("trend", "regress"), types=("Fit",)),
    Family("climreg.models.linear", estimator="ols", types=("LeastSquaresFit", "Region")),
    Family("climreg.models.sen", estimator="sen", types=("SenFit",)),
    Family("climreg.models.searched", options=("breaks", "best_lags"), types=("SearchedFit",)),
    Family("climreg.models.running", options=("window",), types=("Running",)),
    Family(
        "climreg.models.glm",
        options=("family=poisson", "family=binomial", "family=gamma"),
        types=("GLMFit",),
    ),
    Family("climreg.models.quantile", options=("quantile",), types=("QuantileFit",)),
    Family("climreg.models.extremes", options=("family=gev",), types=("GEVFit",)),
    Family("climreg.models.attribution", types=("Attribution",)),
    Family("climreg.models.comparison", types=("Comparison",)),
    Family("climreg.models.ensemble", types=("Ensemble",)),
    Family("climreg.models.diagnostics", types=("Diagnostics",)),
    Family("climreg.models.correlation", verbs=("correlate",), types=("Correlation",)),
    Family("climreg.models.selection", verbs=("select",), types=("Selection",)),
    Family("climreg.models.hindcast", verbs=("hindcast",), types=("Hindcast",)),
    Family("climreg.models.eof", verbs=("eof",), types=("EOF",), joins_cells=True),
    Family("climreg.models.verification", verbs=("verify",), types=("Verification",)),
    Family("climreg.models.groups", options=("group",), types=("Grouped",)),
]


def verbs() -> dict[str, Family]:
    """Give the family of each verb."""
    return {verb: family for family in FAMILIES for verb in family.verbs}


def types() -> dict[str, Family]:
    """Give the family of each public class, by its name."""
    return {name: family for family in FAMILIES for name in family.types}


def estimators() -> dict[str, Family]:
    """Give the family of each `method` of a regression."""
    return {family.estimator: family for family in FAMILIES if family.estimator}


def options() -> dict[str, Family]:
    """Give the family that each of some keywords turns to."""
    return {option: family for family in FAMILIES for option in family.options}


def laws() -> list[str]:
    """List the values of `family` that a regression takes, besides "gaussian"."""
    return [option.removeprefix("family=") for option in options() if option.startswith("family=")]


def provided(result: object, job: str, name: str) -> Any:
    """Find a function in a result's family, or else in that of a class that it extends.

    Gives None if none of them has it.
    """
    for cls in type(result).__mro__:
        for family in FAMILIES:
            if family.defines(cls):
                function = family.find(job, name)
                if function is not None:
                    return function
    return None
