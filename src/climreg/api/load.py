"""Opening saved results."""

import os
from pathlib import Path
from typing import Any

from climreg.api.correlation import Correlation
from climreg.api.diagnostics import Diagnostics
from climreg.api.fit import Fit
from climreg.api.hindcast_result import Hindcast
from climreg.api.result import Origin, Result
from climreg.api.selection import Selection
from climreg.errors import ClimregError
from climreg.io import saved

_KINDS: dict[str, type[Result]] = {
    kind.__name__: kind for kind in (Fit, Correlation, Diagnostics, Selection, Hindcast)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a result of any kind that was saved as `.nc` or `.zarr`. No code is run."""
    flat = saved.open_result(Path(path).expanduser())
    try:
        kind, dataset, state = saved.unpack(flat)
        result = _KINDS[kind]._restore(dataset, state)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise ClimregError(
            f"{path} is not whole as climreg saved it ({error!r}); another program may have "
            "changed it. Open it with xarray, or save the result again."
        ) from error
    result.origin = Origin(state.attrs.get("call", ""), state.attrs.get("files", ""))
    return result
