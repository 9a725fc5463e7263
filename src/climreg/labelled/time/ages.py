"""Ages, such as years before present, which count backwards."""

import re

import numpy as np

from climreg.core.arrays import AnyArray

_BEFORE = re.compile(
    r"\b(?:cal)?(?:yr|k|ka|kyr)?b ?p\b|\bb2k\b|\bbefore (?:present|ad|(?:year )?\d{4})|\bago\b"
)
_THOUSANDS = re.compile(r"\b(?:cal)?(?:ka|ky|kyrs?|kya|k)(?:bp)?\b|thousand|\b1000 (?:yr|year)")
_MILLIONS = re.compile(r"\b(?:ma|my|myrs?|mya)\b|million")
_OF_TIME = re.compile(
    r"\b(?:(?:gas|ice|cal)?ages?|time|years?|yrs?|date|cal|ka|ky|kyrs?|calbp|yrbp|kabp|kyrbp)\b"
)
# Unlike "kyr", these name a date in the past and never a duration.
_AGO = re.compile(r"\b(?:ka|kya|ma|mya)\b")
_BEFORE_ERA = re.compile(r"^(?!.*\b(?:ad|ce)\b).*\bb ?c(?: ?e)?\b")
# These words show that a column holds a count of days, or the uncertainty of an age.
_NOT_AN_AGE = re.compile(r"day|err|unc|sd\b|sigma|\bm(in|ax)\b|std")
# "Before present" is before this year, by the convention of radiocarbon dating.
_PRESENT = 1950


def is_age(name: object, units: str = "") -> bool:
    """Tell whether a name and its units announce an age, as "Year (BP)" or "Time (ka)" do."""
    words = _words(name, units)
    if not _OF_TIME.search(words) or _NOT_AN_AGE.search(words):
        return False
    if _BEFORE.search(words) or _BEFORE_ERA.search(words):
        return True
    # "year_ma" is a moving average, or Massachusetts.
    if _AGO.search(words) and not re.fullmatch(r"years? ma", words):
        return True
    return _years_in_unit(words) > 1 and "age" in words.split()


def years_of_ages(ages: AnyArray, name: object, units: str = "") -> AnyArray:
    """Turn ages into years of the common era, which are whole numbers if they all can be."""
    words = _words(name, units)
    scale = _years_in_unit(words)
    # Model runs such as TraCE write the past as negative ages, which already run forward.
    direction = 1 if scale > 1 and np.median(ages) < 0 else -1
    if ages.dtype == np.float32:
        # The ages go through text, so that 0.1 in single precision becomes a tenth.
        ages = ages.astype(str)
    years = np.round(_year_of_age_zero(words) + direction * scale * ages.astype(np.float64), 6)
    if np.isnan(years).any() or (years % 1).any():
        return years
    return years.astype(np.int64)


def _years_in_unit(words: str) -> float:
    if _MILLIONS.search(words):
        return 1e6
    if _THOUSANDS.search(words):
        return 1e3
    return 1


def _year_of_age_zero(words: str) -> int:
    if _BEFORE_ERA.search(words):
        return 1  # 1 BC is the year 0.
    if stated := re.search(r"before (?:ad |year )?(\d{4})", words):
        return int(stated[1])
    return 2000 if "b2k" in words else _PRESENT


def _words(name: object, units: str) -> str:
    """Split a name such as "AgeBP" or "age_ka", and its units, into words in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z]{2}|[A-Z][a-z])", " ", f"{name} {units}")
    return re.sub(r"[\W_]+", " ", spaced).lower().strip()
