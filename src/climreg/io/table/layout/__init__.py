"""From a text to its cells and their names.

`cells` runs the steps: `separator` and `rows` find the table among the `lines`, `aligned` cuts
rows that are set apart by spaces, `header` names the columns, and `parse` reads them.
"""
