"""`regress` and `trend`, and what the fits of all their estimators share.

The estimators are families of their own, built on this one: `linear` and `sen`.
"""
