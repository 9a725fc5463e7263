"""What a fit keeps of its search."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.searched.candidates import Candidates
from climreg.core.searched.pvalues import Search
from climreg.design.columns import Columns
from climreg.design.saving import USED_ROW
from climreg.errors import NoCommonTimeError
from climreg.models.regression.state import FitState


@dataclass(frozen=True, kw_only=True)
class SearchedState(FitState):
    """A fit's state, with the size of each search.

    Attributes
    ----------
    searches
        By the place of each term whose test allows for one.
    lag_steps
        By the position of each column whose lag was chosen, the lags of its `candidates`.
    """

    searches: Mapping[int, Search] = field(default_factory=dict)
    lag_steps: Mapping[int, list[int]] = field(default_factory=dict)

    def candidates_at(self, new: Columns, values: Floats) -> Mapping[int, Candidates]:
        """Give the `candidates` at new rows, where the design has the `values` (column, row)."""
        found = {}
        for position, column in self.candidates.items():
            if column.kind == "lag":
                at_rows = [self._lagged(new, position, lag) for lag in self.lag_steps[position]]
                found[position] = column._replace(values=np.array(at_rows))
            else:
                found[position] = column._replace(values=values[[position]])
        return found

    def to_arrays(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the state as arrays."""
        arrays = super().to_arrays(dataset)
        for position, column in self.candidates.items():
            arrays[f"candidates_{position}"] = (
                (f"climreg_candidate_{position}", USED_ROW),
                column.values,
            )
        header = {
            "kinds": [(position, column.kind) for position, column in self.candidates.items()],
            "searches": list(self.searches.items()),
            "lag_steps": list(self.lag_steps.items()),
        }
        return arrays.assign_attrs(search=json.dumps(header))

    @classmethod
    def from_arrays(cls, arrays: xr.Dataset, dataset: xr.Dataset) -> Self:
        """Undo `to_arrays`."""
        header = json.loads(arrays.attrs["search"])
        candidates = {
            position: Candidates(kind, arrays[f"candidates_{position}"].to_numpy())
            for position, kind in header["kinds"]
        }
        return replace(
            super().from_arrays(arrays, dataset),
            candidates=candidates,
            searches={term: Search(*search) for term, search in header["searches"]},
            lag_steps=dict(header["lag_steps"]),
        )

    def _lagged(self, new: Columns, position: int, lag: int) -> Floats:
        spec = self.matrix.spec
        term = spec.terms[position - spec.cycle.size]
        try:
            return new.shared(replace(term, parts=(replace(term.parts[0], lag=lag),)), spec.clock)
        except NoCommonTimeError:
            return np.full(len(new.timeline.order), np.nan)
