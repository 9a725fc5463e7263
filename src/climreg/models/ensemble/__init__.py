"""The slopes of an ensemble's runs, summed up. `Fit.ensemble` leads here."""
