import gzip
import os
import sys
from itertools import takewhile

import pytest

from rootward.errors import InputError
from rootward.readers import files
from rootward.readers.files import Reading
from tests.readers.helpers import ids, lines
from tests.readers.samples import CLAUDE, OTLP_CHILD, OTLP_ROOT, otlp_export


@pytest.fixture
def follow(monkeypatch):
    """Starts following. Each call of the result gives what has come since the last."""
    monkeypatch.setattr(files, "_POLL_SECONDS", 0)
    started = []

    def start(path):
        results = iter(Reading([str(path)], follow=True))
        started.append(results)
        return lambda: list(takewhile(lambda result: result is not None, results))

    yield start
    for results in started:
        results.close()


def line(name):
    return lines({"trace_id": name})


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_half_written_line_waits(write, follow):
    path = write("")
    news = follow(path)
    assert news() == []
    append(path, line("a") + line("b")[:9])
    assert ids(news()) == ["a"]
    assert news() == []
    append(path, line("b")[9:])
    assert ids(news()) == ["b"]


@pytest.mark.parametrize("rewritten", [["b"], ["b", "c"], ["b", "c", "d"]])
def test_a_rewritten_file_is_read_from_its_start(write, follow, rewritten):
    path = write(line("x") + line("y"))
    os.utime(path, (1, 1))
    news = follow(path)
    news()
    write("".join(map(line, rewritten)))
    assert ids(news()) == rewritten


@pytest.mark.parametrize("whole_folder", [False, True])
def test_rotation_loses_nothing_and_repeats_nothing(write, follow, whole_folder):
    path = write(line("a"))
    news = follow(path.parent if whole_folder else path)
    assert ids(news()) == ["a"]
    append(path, line("b"))
    path.rename(path.with_suffix(".1"))
    assert ids(news()) == ["b"]
    write(line("c"))
    assert ids(news()) == ["c"]


def test_new_files_in_a_folder_are_read_and_an_unknown_one_is_reported_once(
    write, follow, tmp_path
):
    news = follow(tmp_path)
    assert news() == []
    write(gzip.compress(line("a").encode()), "new/a.gz")
    assert ids(news()) == ["a"]
    log = write("one\ntwo\n", "app.log")
    assert [skip.source for skip in news()] == [str(log)]
    append(log, "three\n")
    assert news() == []


def test_a_named_file_in_no_known_format_is_refused(write, follow):
    with pytest.raises(InputError, match="no known trace format"):
        follow(write("one\ntwo\n"))()


def test_spans_are_partial_until_their_root_comes(write, follow):
    path = write(lines(otlp_export(OTLP_CHILD)))
    news = follow(path)
    assert [part.partial for part in news()] == [True]
    append(path, lines(otlp_export(OTLP_ROOT)))
    assert [part.partial for part in news()] == [False]


def test_a_turn_in_progress_is_sent_again_under_the_same_ids(write, follow):
    path = write(lines(*CLAUDE[:2]))
    news = follow(path)
    (early,) = news()
    append(path, lines(*CLAUDE[2:]))
    (late,) = news()
    assert (early.partial, late.partial) == (True, False)
    assert (early.trace_id, early.steps[0].step_id) == (late.trace_id, late.steps[0].step_id)


def test_a_quiet_pipe_does_not_block_and_a_closed_one_ends(follow, monkeypatch):
    reader, writer = os.pipe()
    with os.fdopen(reader) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        news = follow("-")
        assert news() == []
        os.write(writer, line("a").encode())
        assert ids(news()) == ["a"]
        os.write(writer, line("b").encode())
        os.close(writer)
        assert ids(news()) == ["b"]
