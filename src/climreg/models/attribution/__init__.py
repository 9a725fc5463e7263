"""How an extreme event differs between two climates. `GEVFit.attribute` leads here."""
