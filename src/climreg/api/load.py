"""Opening saved results."""

import os
from pathlib import Path

from climreg.api.fit import Fit
from climreg.errors import ClimregError
from climreg.io import saved

_KINDS = {"Fit": Fit}


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a result that was saved as `.nc` or `.zarr`. Nothing in the file is run."""
    flat = saved.open_result(Path(path).expanduser())
    try:
        kind, dataset, state = saved.unpack(flat)
        return _KINDS[kind]._restore(dataset, state)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise ClimregError(
            f"{path} is not whole as climreg saved it ({error!r}); another program may have "
            "changed it. Open it with xarray, or save the result again."
        ) from error
