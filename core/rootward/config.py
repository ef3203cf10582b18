"""config.yaml: its shape, defaults and ranges."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from rootward.errors import InputError, TooLargeError, invalid_field
from rootward.home import file_signature
from rootward.model.diagnosis import ErrorRule
from rootward.model.run_settings import GateSettings, Models


class LoopSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `gepa:` block."""

    enabled: bool = False
    evolution_interval_hours: Annotated[float, Meta(ge=1, le=168)] = 6
    min_traces_for_proposal: Annotated[int, Meta(ge=3, le=100)] = 10
    max_active_optimizations: Annotated[int, Meta(ge=1, le=3)] = 1
    auto_rollback_threshold: Annotated[float, Meta(ge=0.01, le=0.5)] = 0.10
    auto_apply: bool = False
    rollback_rule: Literal["sequential", "threshold"] = "sequential"
    retention_days: Annotated[float, Meta(ge=1)] = 30


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """Paths are as written: relative ones start at the folder of config.yaml."""

    gepa: LoopSettings = field(default_factory=LoopSettings)
    targets: dict[str, str] = {}
    on_change: str | None = None
    rules: tuple[ErrorRule, ...] = ()
    models: Models = field(default_factory=Models)
    gate: GateSettings = field(default_factory=GateSettings)
    cases: dict[str, str] = {}
    checks: dict[str, str] = {}


class ConfigFile:
    """The last valid content of a config.yaml that may be edited while we run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.current = Config()
        self._read_at: object = None
        self.ever_valid = False

    def reload(self) -> Config:
        signature = file_signature(self.path)
        if signature != self._read_at:
            self.current, self._read_at = load_config(self.path), signature
        self.ever_valid = True
        return self.current


# These two read as well at the top of the file as inside `gepa:`.
_ALSO_AT_TOP = ("auto_apply", "rollback_rule")
_MAX_BYTES = 1_000_000
_MAX_NESTING = 50


def load_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    if path.stat().st_size > _MAX_BYTES:
        raise TooLargeError(f"{path} is over the limit of {_MAX_BYTES:,} bytes")
    written = parse_yaml(path.read_bytes(), str(path))
    settings = {key: value for key, value in written.items() if value is not None}
    for key in _ALSO_AT_TOP:
        if key in settings and isinstance(loop := settings.setdefault("gepa", {}), dict):
            if key in loop:
                raise InputError(f"{path}: `{key}` is set both at the top and under `gepa`")
            loop[key] = settings.pop(key)
    try:
        return msgspec.convert(settings, Config, strict=False)
    except msgspec.ValidationError as error:
        raise invalid_field(error, f"{path}: ") from error


def parse_yaml(content: bytes, name: str) -> dict[str, Any]:
    """A YAML mapping. A repeated key is refused, where PyYAML would keep the last in silence."""
    import yaml  # Slow to import, and most commands meet no YAML file.

    class Loader(yaml.SafeLoader):
        def fetch_flow_collection_start(self, TokenClass: Any) -> None:  # noqa: N803
            if self.flow_level >= _MAX_NESTING:
                raise TooLargeError(f"{name} nests deeper than the limit of {_MAX_NESTING}")
            super().fetch_flow_collection_start(TokenClass)

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise InputError(
                        f"{name}:{key.start_mark.line + 1}: `{key.value}` is set twice"
                    )
                seen.add(str(key.value))
            return super().construct_mapping(node, deep)

    try:
        mapping = yaml.load(content, Loader) or {}
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(mapping, dict):
        raise InputError(f"{name} must hold `key: value` lines")
    return mapping
