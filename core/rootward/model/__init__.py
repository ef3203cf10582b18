"""Frozen, typed records that every layer shares. Their JSON is the public JSON."""
