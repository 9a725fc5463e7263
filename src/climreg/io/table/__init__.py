"""Tables as they are published, read in steps that each handle a kind of layout.

text, workbook: a file to text. layout, aligned: text to rows and columns. numbers, dates: cells to
values. time_columns: which columns are time. assemble: all of it to a Dataset.
"""
