"""Rootward: record an agent, find why it fails, fix it, and undo what hurts."""
