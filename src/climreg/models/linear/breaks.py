"""What the summary and the report say of a line that bends."""

import itertools

import xarray as xr

from climreg.design.spec import TREND
from climreg.errors import listing
from climreg.models.linear.result import LeastSquaresFit
from climreg.results import summary
from climreg.results.report.findings import amount
from climreg.results.report.methods import and_joined
from climreg.show import text


def when(fit: LeastSquaresFit, time: float) -> str:
    """Write a time as finely as the fit's step needs: a year, a month, or else a number."""
    clock = fit.state.matrix.spec.clock
    assert clock is not None
    if clock.unit in ("year", "step") or time % 1 == 0:
        return f"{time:.7g}"
    year, month = divmod(int(12 * time + 1e-6), 12)
    return f"{year:04d}-{month + 1:02d}"


def given_times(fit: LeastSquaresFit) -> list[float]:
    """List the times of the breaks that were not left to each cell."""
    parts = [term.parts[0] for term in fit.state.matrix.spec.terms if term.shape]
    return sorted({part.since for part in parts if part.since is not None})


def has_bend(fit: LeastSquaresFit) -> bool:
    """Tell whether the fit has segments."""
    return any(term.shape == "bend" for term in fit.state.matrix.spec.terms)


def break_fact(fit: LeastSquaresFit) -> str:
    """Name the given breaks."""
    times = [when(fit, time) for time in given_times(fit)]
    if not times:
        return ""
    return (
        f"{listing(times)}, as given. A time that was picked by looking at the data makes p too "
        "small; breaks='best' allows for that."
    )


def slopes_in_words(fit: LeastSquaresFit, segments: xr.Dataset) -> str:
    """Write the trends of one series' segments, as in "from 0.05 to 0.19 K per decade"."""
    *earlier, last = segments["coef"].to_numpy().ravel().tolist()
    units = fit[TREND].attrs.get("units", "")
    first, *later = [*(text.number(slope, 3) for slope in earlier), amount(last, units)]
    return f"from {first} {and_joined([f'to {slope}' for slope in later])}"


def segment_table(fit: LeastSquaresFit, times: list[float]) -> text.Text:
    """List the trend of each segment of one series, whose bends lie at `times`."""
    segments = fit.segments()
    period = fit.settings.period
    assert period is not None
    ends = [period.first, *(when(fit, time) for time in times), period.last]
    intervals = map(summary.number_range, segments["lower"].values, segments["upper"].values)
    return text.table(
        {
            "segment": [f"{first} to {last}" for first, last in itertools.pairwise(ends)],
            "trend": [text.number(value) for value in segments["coef"].values],
            f"{summary.percent_level(fit.settings.level)} interval": list(intervals),
            "p": [text.pvalue(value) for value in segments["pvalue"].values],
        }
    )
