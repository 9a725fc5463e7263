"""Opening saved results."""

import os
from pathlib import Path
from typing import Any

from climreg.errors import ClimregError
from climreg.io import saved
from climreg.models import table
from climreg.results.origin import Origin


def load(path: str | os.PathLike[str]) -> Any:
    """Open a result that `save` wrote as `.nc` or `.zarr`. No code is run.

    Parameters
    ----------
    path
        A file from this release or from any earlier one.

    Returns
    -------
    Result
        Of the kind that was saved, with all its methods. A fit of a field does not hold y, so
        those that need it take it again.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import climreg as cr
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "fit.nc")
    >>> cr.trend([1.0, 2.1, 2.9, 4.2]).save(path)
    >>> round(float(cr.load(path)["trend"]), 2)
    1.04
    >>> folder.cleanup()
    """
    flat = saved.open_result(Path(path).expanduser())
    try:
        kind, dataset, state = saved.unpack(flat)
        result = table.types()[kind].result_type().restore(dataset, state)
        result.settings_type.from_attrs(result.dataset.attrs)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise ClimregError(
            f"{path} is not whole as climreg saved it ({error!r}); another program may have "
            "changed it. Open it with xarray, or save the result again."
        ) from error
    result.origin = Origin(state.attrs.get("call", ""), state.attrs.get("files", ""))
    return result
