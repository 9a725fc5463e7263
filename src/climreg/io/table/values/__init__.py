"""The columns of measurements: their numbers, units and codes."""
