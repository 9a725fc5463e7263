"""Regression and trends for climate series and fields.

The default significance test allows for serial correlation, and one series and a million cells
take the same call.
"""

import importlib
from typing import TYPE_CHECKING

from climreg._version import __version__ as __version__
from climreg.errors import ClimregError as ClimregError
from climreg.errors import GridsDifferError as GridsDifferError
from climreg.errors import NoCommonTimeError as NoCommonTimeError
from climreg.errors import OptionError as OptionError
from climreg.models import table as _table

# For editors and type checkers, which cannot follow `__getattr__`.
if TYPE_CHECKING:
    from climreg.core.status import Status as Status
    from climreg.io.output.cpt import write_cpt as write_cpt
    from climreg.io.read import read as read
    from climreg.io.read import read_dataset as read_dataset
    from climreg.models.attribution.result import Attribution as Attribution
    from climreg.models.comparison.result import Comparison as Comparison
    from climreg.models.correlation.call import correlate as correlate
    from climreg.models.correlation.result import Correlation as Correlation
    from climreg.models.diagnostics.result import Diagnostics as Diagnostics
    from climreg.models.ensemble.result import Ensemble as Ensemble
    from climreg.models.eof.call import eof as eof
    from climreg.models.eof.result import EOF as EOF
    from climreg.models.extremes.result import GEVFit as GEVFit
    from climreg.models.glm.result import GLMFit as GLMFit
    from climreg.models.groups.result import Grouped as Grouped
    from climreg.models.hindcast.call import hindcast as hindcast
    from climreg.models.hindcast.combination import combine as combine
    from climreg.models.hindcast.result import Hindcast as Hindcast
    from climreg.models.linear.region import Region as Region
    from climreg.models.linear.result import LeastSquaresFit as LeastSquaresFit
    from climreg.models.quantile.result import QuantileFit as QuantileFit
    from climreg.models.regression.call import regress as regress
    from climreg.models.regression.call import trend as trend
    from climreg.models.regression.result import Fit as Fit
    from climreg.models.running.result import Running as Running
    from climreg.models.searched.result import SearchedFit as SearchedFit
    from climreg.models.selection.call import select as select
    from climreg.models.selection.result import Selection as Selection
    from climreg.models.sen.result import SenFit as SenFit
    from climreg.models.verification.call import verify as verify
    from climreg.models.verification.result import Verification as Verification
    from climreg.preprocess.anomalies import anomalies as anomalies
    from climreg.preprocess.area_mean import area_mean as area_mean
    from climreg.preprocess.filters import detrend as detrend
    from climreg.preprocess.filters import lowpass as lowpass
    from climreg.preprocess.regions import crop as crop
    from climreg.preprocess.seasons import seasons as seasons
    from climreg.preprocess.splice import splice as splice
    from climreg.preprocess.valid import valid as valid
    from climreg.results.figures.plot import plot as plot
    from climreg.results.load import load as load
    from climreg.results.report.write import report as report
    from climreg.results.result import Result as Result

# The names that belong to no family. Like the families', they are imported on first use, so that
# `climreg --help` loads no NumPy.
_HOMES = {
    "Result": "results.result",
    "Status": "core.status",
    "combine": "models.hindcast.combination",
    "anomalies": "preprocess.anomalies",
    "area_mean": "preprocess.area_mean",
    "crop": "preprocess.regions",
    "detrend": "preprocess.filters",
    "load": "results.load",
    "lowpass": "preprocess.filters",
    "plot": "results.figures.plot",
    "read": "io.read",
    "read_dataset": "io.read",
    "report": "results.report.write",
    "seasons": "preprocess.seasons",
    "splice": "preprocess.splice",
    "valid": "preprocess.valid",
    "write_cpt": "io.output.cpt",
}
__all__ = ["ClimregError", "GridsDifferError", "NoCommonTimeError", "OptionError", "__version__"]
__all__ += [*_HOMES, *_table.verbs(), *_table.types()]


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(importlib.import_module(f"climreg.{_HOMES[name]}"), name)
    if name in _table.verbs():
        return _table.verbs()[name].find("call", name)
    if name in _table.types():
        return _table.types()[name].find("result", name)
    raise AttributeError(f"module 'climreg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
