"""From traces to causes, with no I/O and no model calls."""
