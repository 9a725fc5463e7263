"""Labels come off and go back on: time, grids, inputs, alignment, units and metadata."""
