"""The generalised extreme value law for the maxima or minima of years or seasons."""
