"""How a figure is asked for, and what the figures of all families share."""
