"""Whether a prediction rests on values outside the range that its model was fitted to."""

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.core.cells import Cells

# The shared columns (column, row), and the fields by position.
Values = tuple[Floats, dict[int, Cells]]


def outside_range(coef: Floats, terms: slice, old: Values, new: Values) -> Booleans:
    """Tell, as (new row, cell), where a term in use lies outside the range of its `old` values.

    A term is in use where `coef` (column, cell) is not zero. Every field is checked, and the
    shared columns in `terms`.
    """
    old_columns, old_fields = old
    new_columns, new_fields = new
    in_use = np.abs(coef) > 0
    too_low = new_columns < old_columns.min(axis=1, keepdims=True)
    too_high = new_columns > old_columns.max(axis=1, keepdims=True)
    outside: Booleans = (too_low | too_high)[terms].T @ in_use[terms]
    for column, field in new_fields.items():
        values = field.gather(slice(None)).T
        _, low, high = old_fields[column].scan(slice(None))
        outside |= in_use[column] & ((values < low) | (values > high))
    return outside
