"""Tables as they are published. docs/reading.md lists the layouts, under "Tables".

`read` takes a file through these steps:

1. `formats` turns the file into text.
2. `layout` finds the rows, columns and names in a text, and `sheets` picks the one table.
3. `time` finds and reads the times, and `labels` the stations and elements.
4. `values` reads the other columns, and blanks their codes.
5. `assemble` lays them out, by `placement`, as a Dataset, and adds its `description`.

`spelling` and `numbers` say how a cell may be written, and `limits` how large a table may be.
"""
