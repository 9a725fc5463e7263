"""Going back to the cells of a fit, for what was not computed with it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Booleans
from climreg.core.linear.fitted import Fitted
from climreg.design.spec import DesignSpec
from climreg.models.regression.settings import FitSettings
from climreg.models.regression.state import FitState
from climreg.results.kernel import Arrays, Work
from climreg.results.statistics import Statistic

# A kernel that is also given the core's view of the fitted cells.
FittedKernel = Callable[[Fitted, Work], Arrays]
_KEPT_STATISTICS = ("coef", "df", "sigma2", "nobs", "status", "rho")


@dataclass(frozen=True)
class FittedCells:
    """A fit's statistics and state. `errors` is the model of the errors whose state it kept."""

    dataset: xr.Dataset
    state: FitState
    errors: str

    @property
    def settings(self) -> FitSettings:
        """How the fit was made."""
        return FitSettings.from_attrs(self.dataset.attrs)

    @property
    def spec(self) -> DesignSpec:
        """Its terms."""
        return self.state.matrix.spec

    def revisit(
        self, kernel: FittedKernel, fields: Sequence[Source] = (), *, values_a_cell: int = 0
    ) -> dict[str, Any]:
        """Run a kernel on the fitted cells, and on those of any `fields`. See `State.revisit`."""
        variables = self.dataset.variables
        return self.state.revisit(
            functools.partial(_with_fitted, kernel, self.errors),
            {name: variables[name] for name in _KEPT_STATISTICS if name in variables},
            fields=fields,
            values_a_cell=values_a_cell,
        )

    def label(
        self,
        values: Mapping[str, Any],
        statistics: Mapping[str, Statistic],
        coords: Mapping[str, Any],
    ) -> xr.Dataset:
        """Put what `revisit` gave on the fit's grid."""
        return self.state.label(self.dataset, values, statistics, coords)

    def along_rows(self, y: Source | None = None) -> xr.Variable:
        """Give X b, or `y` less that, as (row, ...). Rows and gaps that were not used are NaN."""
        used = self.state.matrix.used
        fields = [] if y is None else [y]
        values = self.revisit(functools.partial(_along_rows, used), fields, values_a_cell=len(used))
        return xr.Variable((self.state.dim, *self.state.grid.dims), values["values"])


def _with_fitted(kernel: FittedKernel, errors: str, work: Work) -> Arrays:
    return kernel(Fitted(work.design, errors, work.kept), work)


def _along_rows(used: Booleans, fitted: Fitted, work: Work) -> Arrays:
    return {"values": fitted.along_rows(used, *work.series, schedule=work.schedule)}
