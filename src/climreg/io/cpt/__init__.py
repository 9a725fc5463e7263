"""The text format of IRI's Climate Predictability Tool, version 10.

`blocks` splits a file at its lines of tags, and `periods` reads and writes the dates. `read` joins
the blocks into variables, and `io.output.cpt` makes blocks of variables.
"""
