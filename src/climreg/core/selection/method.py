"""What every method of selection does for a batch of cells."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from climreg.core.arrays import AnyArray, Booleans, Floats
from climreg.core.selection.reduced import Reduced


class Choice(NamedTuple):
    """The model that a method chose in each cell.

    Attributes
    ----------
    coef, selected : (cell, candidate)
    score : (cell,)
        The value of the criterion.
    penalty : (cell,)
        NaN where the method has none.
    finished : (cell,)
        False where a search ran out of time.
    path
        What `Method.path` would give, if that came at no cost; otherwise empty.
    """

    coef: Floats
    selected: Booleans
    score: Floats
    penalty: Floats
    finished: Booleans
    path: Mapping[str, AnyArray]


class Method(Protocol):
    """A method that is ready for the designs of a batch.

    Its `series` (cell, row) are y, weighted and with the base taken out.
    """

    reduced: Reduced

    def choose(self, series: Floats) -> Choice:
        """Choose a model in each cell."""

    def path(self, series: Floats) -> tuple[Mapping[str, AnyArray], Booleans]:
        """Give arrays (cell, step, ...) of the models on the way, and which cells finished."""
