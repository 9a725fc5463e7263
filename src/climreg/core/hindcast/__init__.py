"""Validation in which every step that learns from y is redone in each fold.

See "Hindcasts" in docs/methods.md. Arrays are (row, cell) unless they say otherwise.

`run` goes through the cells, and `withheld` makes one `forecast` in each of the `folds` of a
`plan`. A forecast sees its model only through the protocol in `predictor`. `learners` says which
model that is: today a `linear_model`, perhaps on a `shortlist`, whose errors are `student_t` after
some `transforms`. `terciles` defines the three categories and their probabilities. `scores` judges
the forecasts against the `baselines`, and `skill_test` gives the p-value of their skill, from
`red_noise`.
"""
