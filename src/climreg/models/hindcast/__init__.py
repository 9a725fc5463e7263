"""Verifying a model on years that it has not seen, and forecasting. It is built on `selection`.

A call goes through the files in this order:

- `call.py` takes the arguments, and `validation.py` checks those on folds.
- `planning.py` makes the core's plan, and `lead.py` tells how far ahead the predictors are known.
- `state.py` runs `climreg.core.hindcast`, where `terciles.py` holds the tercile rule.
- `statistics.py` describes what comes back, and `result.py` wraps it.
- `text.py`, `findings.py`, `figures.py` and `report.py` show it.
"""
