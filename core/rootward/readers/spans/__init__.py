"""Span formats. Each becomes a `span.Span`, so that one mapping to steps serves them all."""
