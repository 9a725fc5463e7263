"""Writing files whole or not at all, and never over an input.

`target` guards and replaces the file. `datasets` writes NetCDF and Zarr, `tables` writes CSV and
xlsx, and `values` chooses between them for plain statistics. `json_types` arranges data for JSON.
"""
