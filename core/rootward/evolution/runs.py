"""Start, follow and stop runs. Each is a folder and a process of its own."""

from collections.abc import Callable
from pathlib import Path

from rootward.config import Config
from rootward.home import Home
from rootward.model.run import Estimate, Run
from rootward.model.run_settings import RunChoices, RunRequest


class Runs:
    def __init__(self, home: Home, config: Config, clock: Callable[[], float]) -> None:
        self._home, self._config, self._clock = home, config, clock

    def choices(self) -> RunChoices:
        raise NotImplementedError

    def require_named(self, request: RunRequest) -> None:
        raise NotImplementedError

    def estimate(self, request: RunRequest) -> Estimate:
        raise NotImplementedError

    def start(self, request: RunRequest) -> Run:
        raise NotImplementedError

    def get(self, run_id: str) -> Run:
        raise NotImplementedError

    def answer(self, run_id: str, proceed: bool) -> Run:
        raise NotImplementedError

    def cancel(self, run_id: str) -> Run:
        raise NotImplementedError

    def resume(self, run_id: str) -> Run:
        raise NotImplementedError

    def list(self) -> list[Run]:
        """Newest first."""
        raise NotImplementedError


def read_run(path: Path) -> Run:
    raise NotImplementedError
