"""Bytes to traces. `files.Reading` reads paths; `native` and `otlp` also read request bodies."""
