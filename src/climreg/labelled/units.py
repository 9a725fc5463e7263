"""Units of derived quantities, written as UDUNITS reads them. Unknown units are ""."""

import re

_SYNONYMS = {
    "kelvin": "k",
    "celsius": "c",
    "mb": "hpa",
    "mbar": "hpa",
    "millibar": "hpa",
    "millibars": "hpa",
    "percent": "%",
}


def power(units: str, exponent: int) -> str:
    """Raise units to a power."""
    if units in ("", "1") or exponent == 1:
        return units
    return f"{units}{exponent}" if re.fullmatch(r"[^\W\d]+", units) else f"({units}){exponent}"


def product(*factors: str) -> str:
    """Multiply units."""
    known = [units for units in factors if units not in ("", "1")]
    return " ".join(known) or ("1" if all(factors) else "")


def ratio(numerator: str, denominator: str) -> str:
    """Divide units. An index that declares none is taken to be a pure number."""
    if numerator and numerator == denominator:
        return "1"
    return product(numerator, power(denominator or "1", -1))


def differ(first: str, second: str) -> bool:
    """Tell whether two declared units are not the same, however each is spelled."""
    return bool(first and second) and _spelling(first) != _spelling(second)


def is_temperature(units: str) -> bool:
    """Tell whether units are degrees of temperature."""
    return _spelling(units) in ("k", "c", "f")


def _spelling(units: str) -> str:
    plain = re.sub(r"deg(ree)?s?|[°_\s*^.]", "", re.sub(r"/\s*(\w+)", r"\1-1", units.lower()))
    return _SYNONYMS.get(plain, plain)
