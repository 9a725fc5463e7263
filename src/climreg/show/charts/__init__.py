"""Charts of arrays that are already computed. They know nothing of the models behind them."""
