"""Files: tables, grids and saved results."""
