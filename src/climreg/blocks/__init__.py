"""How a field's cells are split over threads, files and Dask's chunks."""
