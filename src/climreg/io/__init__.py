"""Files: reading tables and grids, writing output, and the layout of saved results.

Reading starts in `read`. `locate` turns a name into files, the package `table` reads a table, and
`grids` decodes what `opening` opens. `join` makes one record of several files.
"""
