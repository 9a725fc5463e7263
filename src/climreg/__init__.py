"""Regression and trends for climate series and fields.

The default significance test allows for serial correlation, and one series and a million cells
take the same call.
"""

import importlib
from typing import TYPE_CHECKING

from climreg._version import __version__ as __version__
from climreg.errors import ClimregError as ClimregError

if TYPE_CHECKING:
    from climreg.api.correlate import correlate as correlate
    from climreg.api.correlation import Correlation as Correlation
    from climreg.api.diagnostics import Diagnostics as Diagnostics
    from climreg.api.fit import Fit as Fit
    from climreg.api.hindcast import hindcast as hindcast
    from climreg.api.hindcast_result import Hindcast as Hindcast
    from climreg.api.load import load as load
    from climreg.api.plot import plot as plot
    from climreg.api.regress import regress as regress
    from climreg.api.regress import trend as trend
    from climreg.api.report import report as report
    from climreg.api.select import select as select
    from climreg.api.selection import Selection as Selection
    from climreg.core.status import Status as Status
    from climreg.io.read import read as read
    from climreg.io.read import read_dataset as read_dataset
    from climreg.preprocess.anomalies import anomalies as anomalies
    from climreg.preprocess.area_mean import area_mean as area_mean
    from climreg.preprocess.regions import crop as crop
    from climreg.preprocess.seasons import seasons as seasons

# Imported on first use, so that `climreg --help` loads no NumPy.
_HOMES = {
    "Correlation": "api.correlation",
    "Diagnostics": "api.diagnostics",
    "Fit": "api.fit",
    "Hindcast": "api.hindcast_result",
    "Selection": "api.selection",
    "Status": "core.status",
    "anomalies": "preprocess.anomalies",
    "area_mean": "preprocess.area_mean",
    "correlate": "api.correlate",
    "crop": "preprocess.regions",
    "hindcast": "api.hindcast",
    "load": "api.load",
    "plot": "api.plot",
    "read": "io.read",
    "read_dataset": "io.read",
    "regress": "api.regress",
    "report": "api.report",
    "seasons": "preprocess.seasons",
    "select": "api.select",
    "trend": "api.regress",
}
__all__ = ["ClimregError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'climreg' has no attribute {name!r}")
    return getattr(importlib.import_module(f"climreg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
