"""Variable selection.

The base (cycle, intercept, forced terms) is taken out of y and of the candidates first, so that
every method works on what is left.
"""
