import json
import subprocess
import time
from pathlib import Path

import pytest

from rootward.config import load_config
from rootward.evolution.runs import Runs
from rootward.home import Home
from rootward.model.run_settings import RunRequest
from tests.evolution.model_server import PROMPT, ModelServer, cases


class Workbench:
    """A prompt, its cases and a home, with runs against the scripted server."""

    def __init__(self, folder, server):
        self.server = server
        self.home = Home.locate()
        self.home.create()
        self.prompt, self.cases = folder / "SKILL.md", folder / "cases.jsonl"
        self.prompt.write_text(PROMPT)
        self.cases.write_text(cases())

    @property
    def runs(self):
        return Runs(self.home, load_config(self.home.config), time.time)

    def configure(self, **blocks):
        self.home.config.write_text(json.dumps(blocks))

    def request(self, **changes):
        usual = {
            "target": str(self.prompt),
            "cases": str(self.cases),
            "model": "openai/scripted",
            "api_base": self.server.url,
            "iterations": 2,
        }
        return RunRequest(**usual | changes)

    def start(self, **changes):
        return self.runs.start(self.request(**changes))

    def evolve(self, **changes):
        return self.finish(self.start(**changes))

    def finish(self, run):
        self.wait_until(lambda: self.runs.get(run.run_id).state != "running")
        return self.runs.get(run.run_id)

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)

    def files(self, run):
        return {path.name: path.read_text() for path in Path(run.folder).iterdir()}

    def decision(self, run):
        return json.loads(self.files(run)["gate_decision.json"])


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def bench(tmp_path, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.chdir(tmp_path)
    bench = Workbench(tmp_path, server)
    yield bench
    for run in bench.runs.list():
        if run.state == "running":
            bench.runs.cancel(run.run_id)


@pytest.fixture
def workers(monkeypatch):
    """The processes that this test starts."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return started
