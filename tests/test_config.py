from importlib.resources import files

import pytest

from rootward.config import Config, load_config
from rootward.engine import Engine
from rootward.errors import InputError
from tests.samples import configure, passing


def load(tmp_path, content):
    path = tmp_path / "config.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path)


def test_defaults_are_cautious(tmp_path):
    loop = load_config(tmp_path / "absent.yaml").gepa
    assert (loop.enabled, loop.auto_apply, loop.evolution_interval_hours) == (False, False, 6)
    assert (loop.min_traces_for_proposal, loop.max_active_optimizations) == (10, 1)
    assert loop.auto_rollback_threshold == 0.10


def test_the_example_spells_out_the_defaults_and_its_comments_are_valid(tmp_path):
    example = (files("rootward") / "config.example.yaml").read_text()
    assert load(tmp_path, example) == Config()
    lines = example.splitlines()
    settings = [line[2:] for line in lines if line[:2] == "# " and not line[2].isupper()]
    config = load(tmp_path, "\n".join(settings))
    assert config.on_change and config.rules and config.targets and config.models.configured


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("gepa: {max_active_optimizations: 4}", "max_active_optimizations"),
        ("gepa: {min_traces_for_proposal: 2}", "min_traces_for_proposal"),
        ("gepa: {evolution_interval_hours: 169}", "evolution_interval_hours"),
        ("gepa: {auto_rollback_threshold: 10}", "auto_rollback_threshold"),
        ("gepa: {auto_rollback_threshold: .nan}", "auto_rollback_threshold"),
        ("gepa: {enabld: true}", "enabld"),
        ("target: {}", "target"),
        ("gepa: {enabled: true}\ngepa: {}", "`gepa` is set twice"),
        ("auto_apply: true\ngepa: {auto_apply: false}", "auto_apply"),
        ("rules: [{match: x, category: slow}]", "rules[0].category"),
        ("gepa:\n\tenabled: true", "line 2"),
        ("- a list", "key: value"),
        ("a: " + "[" * 5000, "nests deeper"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named(tmp_path, text, named):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, text)
    assert named in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    text = "\r\ngepa:\r\n  enabled: True\r\n\r\nauto_apply: yes\r\ntargets:\r\n  p: prömpt.md\r\n"
    config = load(tmp_path, text.encode(encoding))
    assert (config.gepa.enabled, config.gepa.auto_apply) == (True, True)
    assert config.targets == {"p": "prömpt.md"}


def test_a_typo_made_while_running_is_reported_and_loses_no_trace(engine):
    configure(engine, "gepa: {enabld: true}")
    assert engine.ingest(passing(3)).new_traces == 3
    assert Engine(engine.home).ingest(passing(3)).new_traces == 3
    with pytest.raises(InputError, match="enabld"):
        engine.status()
    configure(engine, "gepa: {enabled: true}")
    assert engine.status().enabled


def test_a_rule_that_is_no_expression_is_reported_and_loses_no_trace(engine):
    configure(engine, "rules: [{match: '(open', category: timeout}]")
    assert engine.ingest(passing(3)).new_traces == 3
    with pytest.raises(InputError, match="open"):
        engine.findings()
