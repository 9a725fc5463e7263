"""What the families `glm`, `quantile` and `extremes` share. It is no family itself.

Each brings an estimator from `core/scored`, and a `Law` that says how y is spread about its fit.
"""
