"""What a selection keeps, so that it can search again: for a path, a bootstrap or an interval."""

import dataclasses
import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import xarray as xr

from climreg.core.arrays import Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.progress import Progress
from climreg.core.selection.options import SelectionOptions
from climreg.design import saving
from climreg.models.selection.candidates import Candidates
from climreg.results.kernel import Arrays, Watch, Work

# A function of the core that makes one selection, or several, in each cell.
Search = Callable[[Cells, Design, SelectionOptions, Scheduler, Progress], Arrays]


@dataclass(frozen=True, kw_only=True)
class SelectionState(Candidates):
    """The candidates, and the `options` of the search among them."""

    options: SelectionOptions

    def search(
        self, search: Search, *, time_limit: float | None, repeats: int = 1
    ) -> dict[str, Any]:
        """Run a search that makes `repeats` selections in each cell."""
        kernel = functools.partial(_search_cells, search, self.options, repeats)
        return self.run(kernel, watch=Watch("Selecting", time_limit))

    def to_arrays(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the design, the pools, y and the options."""
        header = dataclasses.asdict(self.options) | {"screen": self.predictand.screen}
        arrays = super().to_arrays(dataset).assign(y=saving.source_to_array(self.predictand))
        return arrays.assign_attrs(selection=json.dumps(header))

    @classmethod
    def from_arrays(cls, arrays: xr.Dataset, dataset: xr.Dataset) -> Self:
        """Undo `to_arrays`."""
        candidates = Candidates.from_arrays(arrays, dataset)
        header = json.loads(arrays.attrs["selection"])
        y = saving.source_from_array(arrays["y"], candidates.dim, screen=header.pop("screen"))
        return cls.extending(candidates, y=y, options=SelectionOptions.from_dict(header))


def _search_cells(search: Search, options: SelectionOptions, repeats: int, work: Work) -> Arrays:
    work.progress.cells_due = repeats * work.y.n_cells
    return search(work.y, work.design, options, work.schedule, work.progress)
