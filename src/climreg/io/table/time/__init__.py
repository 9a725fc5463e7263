"""The times of a table's values.

`roles` tells what part of the time one column could hold. From that, `search` finds the columns
that date each row, and `across` the times that run along a row. `columns` reads those columns
together, with `dates` and `date_text` for the cells of each.
"""
