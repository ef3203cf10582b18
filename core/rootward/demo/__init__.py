"""A sample agent with simulated tools, for `rootward demo`. It needs no key and no network."""
