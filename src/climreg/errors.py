"""The errors that climreg raises on purpose."""

from collections.abc import Hashable, Iterable
from itertools import islice


class ClimregError(ValueError):
    """The data cannot give what was asked. The message names the cause and the remedy."""


class OptionError(ClimregError):
    """The call is wrong, whatever the data hold."""


class NoCommonTimeError(ClimregError):
    """A predictor has none of the times that it is to be paired with."""


class GridsDifferError(ClimregError):
    """Some cells have no counterpart. `cause` says which."""

    def __init__(self, name: str, cause: str) -> None:
        # With its own arguments, it can be sent from one process to another.
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"The predictor {self.name!r} is not on y's grid: {self.cause}. Cut both to the cells "
            "that they share, or interpolate it with regrid='linear' or 'nearest' (--regrid). To "
            "conserve its area means, regrid it first, as with cdo remapcon."
        )


class NoSuchMethodError(OptionError, AttributeError):
    """An estimator's result lacks a method that another estimator's has."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    names = [str(item) for item in islice(items, most + 1)]
    if len(names) > most:
        return ", ".join(names[:most]) + ", ..."
    return ", ".join(names)


def plural(noun: str, count: float) -> str:
    """Give "cell" or "cells", as suits a count. The count is left for the caller to format."""
    return noun if abs(count) == 1 else f"{noun}s"


def check_choice(option: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not among an option's choices."""
    choices = list(choices)
    if not (isinstance(value, Hashable) and value in choices):
        raise OptionError(f"{option}={value!r} is not known. Use {listing(map(repr, choices))}.")


def check_fraction(option: str, value: float) -> None:
    """Refuse a probability that is not strictly between 0 and 1."""
    try:
        inside = 0 < value < 1
    except TypeError:
        inside = False
    if not inside:
        raise OptionError(
            f"{option}={value!r} is not between 0 and 1. Give a fraction, such as 0.05 or 0.95."
        )
