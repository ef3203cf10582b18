import json

import pytest

from tests.readers.helpers import read


@pytest.fixture
def write(tmp_path):
    """Saves bytes or text as they are, and anything else as indented JSON."""

    def save(content, name="traces.json"):
        if not isinstance(content, bytes | str):
            content = json.dumps(content, indent=2)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read_one(write):
    def the_trace(content):
        (trace,), skipped = read(write(content))
        assert skipped == []
        return trace

    return the_trace
