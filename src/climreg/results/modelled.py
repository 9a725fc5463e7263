"""The base of results that have coefficients, and that can go back to their design."""

from dataclasses import replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import xarray as xr

from climreg.labelled.notes import computed, pending_of
from climreg.labelled.units import PER_UNIT_OF
from climreg.results.origin import UNKNOWN, Origin
from climreg.results.result import AnySettings, Result
from climreg.results.state import Positions, State

AnyState = TypeVar("AnyState", bound=State)


class Modelled(Result[AnySettings], Generic[AnySettings, AnyState]):
    """A result with `coef` along a dimension `term`, and a `state` beside its dataset."""

    state_type: ClassVar[type[State]] = State

    def __init__(self, dataset: xr.Dataset, state: AnyState, origin: Origin = UNKNOWN) -> None:
        super().__init__(dataset, origin)
        self.state = state

    @property
    def predictors(self) -> list[str]:
        """The names of the variables of x, which a prediction needs."""
        return self.state.matrix.spec.variables

    def isel(self, cells: Positions) -> Self:
        """Give the result at some of its cells, by their positions along each dimension."""
        if not cells:
            return self
        return type(self)(self.dataset.isel(cells), self.state.isel(cells), self.origin)

    def units_in_words(self, *, named: bool = True) -> dict[str, str]:
        """Give the units of each term as labels have them, such as "K per unit of nino34".

        Unless predictors are `named`, those without units all get the same words.
        """
        words = super().units_in_words()
        spec = self.state.matrix.spec
        of_y = self.settings.predictand_units
        for term in spec.terms:
            if len(term.parts) != 1 or term.name not in words or of_y in ("", "1"):
                continue
            (part,) = term.parts
            if part.variable is None or part.categorical or part.level is not None:
                continue
            of_x = spec.units.get(part.variable, "")
            predictor = replace(part, lag=0).name
            if words[term.name] == of_y and of_x in ("", "1"):
                words[term.name] = of_y + PER_UNIT_OF + (predictor if named else "the predictor")
            elif words[term.name] == "1" and of_x == of_y and predictor == part.variable:
                words[term.name] = f"{of_y} per {of_x}"
        return words

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Result[Any]:
        """Undo `_saved_dataset` and `_saved_state`."""
        restored: Any = cls.state_type.from_arrays(state, dataset)
        return cls(dataset, restored)

    def _saved_state(self) -> xr.Dataset:
        return self.state.to_arrays(self.dataset)

    def _completed(self) -> Self:
        result = self
        if self.lazy or pending_of(self.dataset):
            result = self._computed_with_state()
        notes = result._notes_on_cells()
        if notes:
            attrs = result.dataset.attrs
            attrs["notes"] = "\n".join([*attrs["notes"].splitlines(), *notes])
        return result

    def _notes_on_cells(self) -> list[str]:
        """Give the notes that need the computed state. They are written once, and saved."""
        return []

    def _computed_with_state(self) -> Self:
        """Compute the statistics and the state in one pass over the data."""
        # They go in one Dataset, since dask.compute can lose a variable that another is made from.
        cells = self.state.cells.variables
        names = {name: f"climreg_{name}" for name in cells}
        both = computed(self.dataset.assign({names[name]: cells[name] for name in cells}))
        computed_cells = xr.Dataset({name: both.variables[names[name]] for name in cells})
        state = replace(self.state, cells=computed_cells)
        return type(self)(both.drop_vars(names.values()), state, self.origin)
