"""A request reaches only the files, commands and models that config.yaml names."""

import pytest
from msgspec.structs import replace

from rootward.errors import ConflictError, InputError, NotFoundError
from rootward.model.run_settings import RunRequest
from tests.api.samples import offer_a_run
from tests.api.serving import eventually
from tests.samples import evolved

NAMED = RunRequest(target="prompt", cases="all", check="agent")


@pytest.fixture(autouse=True)
def _offered(engine):
    offer_a_run(engine.home)


def proposal_for(home, path):
    """The proposal that a passing run makes."""
    return evolved(home, path, path.read_text(), "New.\n")


def test_a_run_chooses_among_the_names(engine, client, url):
    for change in (
        {"target": str(engine.home.root / "prompt.md")},
        {"cases": str(engine.home.root / "cases.jsonl")},
        {"check": "echo 0"},
        {"reflection_model": "openai/other", "api_base": url},
        {"api_base": url},
        {"max_calls": 10**6},
    ):
        for action in (client.estimate_run, client.start_run):
            with pytest.raises(InputError, match=r"config\.yaml"):
                action(replace(NAMED, **change))
    assert engine.runs() == []


def test_a_local_run_with_its_own_command_does_not_go_on(engine, client):
    run = engine.start_run(replace(NAMED, check="echo 1.0", ask=True))
    eventually(lambda: engine.run(run.run_id).state == "asking")
    with pytest.raises(ConflictError, match="only from the server's machine"):
        client.answer_run(run.run_id, True)
    assert client.cancel_run(run.run_id).state == "cancelled"
    with pytest.raises(ConflictError, match="only from the server's machine"):
        client.resume_run(run.run_id)
    for path in (run.folder, f"../runs/{run.run_id}", "*"):
        with pytest.raises(NotFoundError):
            client.run(path)


def test_a_named_run_is_resumed(engine, client):
    run_id = client.start_run(replace(NAMED, ask=True)).run_id
    eventually(lambda: client.run(run_id).state == "asking")
    client.cancel_run(run_id)
    assert client.resume_run(run_id[:5]).state == "running"
    eventually(lambda: client.run(run_id).state == "asking")


def test_a_proposal_for_an_unnamed_file_is_left_to_the_servers_machine(engine, client, tmp_path):
    file = tmp_path / "elsewhere.md"
    file.write_text("Old.\n")
    name = proposal_for(engine.home, file)
    assert "targets:" in client.refusal(name, "apply")
    for action in (
        lambda: client.apply(name),
        lambda: client.edit(name, "Mine."),
        lambda: client.start_run(replace(NAMED, target=None, proposal_id=name)),
    ):
        with pytest.raises(ConflictError, match="targets:"):
            action()
    assert file.read_text() == "Old.\n"
    engine.apply(name)
    for action in (client.rollback, client.reject):
        with pytest.raises(ConflictError, match="targets:"):
            action(name)
    assert file.read_text() == "New.\n"


def test_a_proposal_for_an_unnamed_file_can_be_turned_down(engine, client, tmp_path):
    (tmp_path / "elsewhere.md").write_text("Old.\n")
    assert client.reject(proposal_for(engine.home, tmp_path / "elsewhere.md")).status == "rejected"


def test_a_proposal_for_a_target_is_applied(engine, client):
    file = engine.home.root / "prompt.md"
    client.apply(proposal_for(engine.home, file))
    assert file.read_text() == "New.\n"
