"""Each format of file that holds a table, turned into text."""
