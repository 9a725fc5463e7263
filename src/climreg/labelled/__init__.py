"""Labels come off and go back on: time, grids, alignment, the design and metadata."""
