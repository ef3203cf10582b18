"""Trouble with recording is the operator's to know, once, and never the agent's to handle."""

# The one topic for all that a full disk or a lost server brings, so that it is one warning.
OUTAGE = "outage"

_said: set[str] = set()


def warn_once(topic: str, message: str) -> None:
    if topic not in _said:
        _said.add(topic)
        import logging

        logging.getLogger("rootward").warning("rootward: %s", message)


def forget_warnings() -> None:
    _said.clear()
