"""How a field's cells are split over threads, files and Dask's chunks.

There are two ways in. `split.over_cells` runs a job that treats each cell's series alone, and
`reduce.sum_over_cells` one that adds the cells up. Each takes a field that is in memory, in a file
or a Dask array.
"""
