"""Writing files whole or not at all, and never over an input.

`target` guards and replaces the file. `datasets` writes NetCDF and Zarr, `tables` writes CSV and
xlsx, `typeset` LaTeX and Markdown, and `cpt` CPT's format. `values` chooses among them for plain
statistics. `json_types` arranges data for JSON.
"""
