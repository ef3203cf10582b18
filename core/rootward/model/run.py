"""Evolution runs: their settings, progress and audit records."""

from msgspec import Struct


class Models(Struct, frozen=True, forbid_unknown_fields=True):
    """The `models:` block of config.yaml."""


class GateSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `gate:` block of config.yaml."""
