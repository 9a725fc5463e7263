"""The families of models: one table, and a folder for each."""
