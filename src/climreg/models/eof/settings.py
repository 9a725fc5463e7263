"""What an EOF analysis records of how it was made."""

import json
from dataclasses import asdict, dataclass

from climreg.design.cycle import Cycle
from climreg.results.settings import Settings


@dataclass(frozen=True, kw_only=True)
class EOFSettings(Settings):
    """The settings of `climreg.eof`.

    Attributes
    ----------
    by_area
        Whether the cells were weighted by their areas, and not equally.
    cells
        The size of the grid, by which a part of a result is told from the whole.
    cycle_columns
        What `written_cycle` gives, so that the same cycle can be taken out of new data.
    """

    standardised: bool
    by_area: bool
    cells: int
    cycle_columns: str

    @property
    def fitted_cycle(self) -> Cycle:
        """The annual cycle that was taken out."""
        parts = json.loads(self.cycle_columns)
        return Cycle(**parts | {name: tuple(parts[name]) for name in ("months", "centres")})


def written_cycle(cycle: Cycle) -> str:
    """Write a cycle as JSON."""
    return json.dumps(asdict(cycle))
