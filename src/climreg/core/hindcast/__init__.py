"""Validation in which every step that learns from y is redone in each fold.

`folds` says which rows are withheld, `plan` how a model is learned from the rest, `issue` what it
then predicts, `validation` runs the folds, and `scores` and `null` judge the outcome.
"""
