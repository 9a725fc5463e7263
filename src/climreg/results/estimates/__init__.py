"""Results that estimate and test some terms in every cell: their methods, tables and figures."""
