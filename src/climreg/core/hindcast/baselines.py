"""The simple models against which a hindcast is judged."""

from climreg.core.design import Design
from climreg.core.selection.reduced import leading


def climatology_design(design: Design) -> Design:
    """Give the design of the mean, or of the mean cycle."""
    return leading(design, design.n_base)


def trend_design(design: Design) -> Design:
    """Give the design of the climatology and a straight line."""
    return climatology_design(design).with_line()
