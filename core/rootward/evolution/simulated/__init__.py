"""A stand-in for a language model, and a task to try it on. It needs no key and no network."""

from rootward.evolution.simulated.concierge import sample_task

__all__ = ["sample_task"]
