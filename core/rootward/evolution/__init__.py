"""Evolve a text with DSPy's GEPA, and let through only what a holdout proves."""
