"""Rootward over HTTP: the server, and a client with the Engine's interface."""
