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
_PRESENT = 1950


def is_age(name: object, units: str = "") -> bool:
    """Tell whether a name and its units announce an age, as "Year (BP)" or "Time (ka)" do."""
    words = _words(name, units)
    if not _OF_TIME.search(words) or re.search(r"day|err|unc|sd\b|sigma|\bm(in|ax)\b|std", words):
        return False
    scaled = _THOUSANDS.search(words) or _MILLIONS.search(words)
    # "year_ma" is a moving average, or Massachusetts.
    ago = _AGO.search(re.sub(r"^years? ma$", "", words))
    before = _BEFORE.search(words) or _BEFORE_ERA.search(words)
    return bool(before or ago or (scaled and "age" in words.split()))


def years_of_ages(ages: AnyArray, name: object, units: str = "") -> AnyArray:
    """Turn ages into years of the common era, which are whole numbers if they all can be."""
    words = _words(name, units)
    scale = 1e6 if _MILLIONS.search(words) else 1e3 if _THOUSANDS.search(words) else 1
    stated = re.search(r"before (?:ad |year )?(\d{4})", words)
    present = int(stated[1]) if stated else 2000 if "b2k" in words else _PRESENT
    if _BEFORE_ERA.search(words):
        present = 1  # 1 BC is the year 0
    # Model runs such as TraCE write the past as negative ages, which already run forward.
    direction = 1 if scale > 1 and np.median(ages) < 0 else -1
    # Through text, so that 0.1 in single precision is a tenth.
    exact = ages.astype(str).astype(np.float64) if ages.dtype == np.float32 else ages
    years = np.round(present + direction * scale * exact.astype(np.float64), 6)
    return years if np.isnan(years).any() or (years % 1).any() else years.astype(np.int64)


def _words(name: object, units: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z]{2}|[A-Z][a-z])", " ", f"{name} {units}")
    return re.sub(r"[\W_]+", " ", spaced).lower().strip()
