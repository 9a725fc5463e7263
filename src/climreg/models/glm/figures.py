"""The figures of a Poisson, binomial or gamma regression."""

from climreg.models.scored.figures import figures

__all__ = ["figures"]
