"""The kinds of figure of each result: what they show is gathered here, and drawn by `show`."""
