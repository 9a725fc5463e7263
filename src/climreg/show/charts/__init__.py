"""Figures, drawn from statistics that are already computed."""
