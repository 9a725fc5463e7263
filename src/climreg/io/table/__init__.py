"""Tables as they are published, read in steps that each handle a kind of layout.

text, workbook, ghcn: a file to text. layout, aligned, header: text to rows, columns and names.
numbers, dates, codes, columns: cells to values. time_columns, across: which columns are time, and
times that run across a row. placement, assemble: all of it to a Dataset.
"""
