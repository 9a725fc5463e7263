"""Whether the slopes of two fits differ. `Fit.compare` leads here."""
