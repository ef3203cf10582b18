"""Where runs and models meet cycles, proposals and the watch."""

import signal
import time
from random import Random

import pytest

from tests.evolution.model_server import PROMPT, RULE, Error, cases
from tests.samples import KILLS, not_found, propose, timeout


def test_a_configured_model_words_text_patches_and_the_proposal_says_so(bench, engine):
    bench.configure(models={"task": "openai/scripted", "api_base": bench.server.url})
    bench.server.reflection = lambda call: "Look the order up first."
    text, setting = propose(engine, not_found(), timeout())
    assert (text.written_by, text.patch_after) == (
        "model openai/scripted",
        "Look the order up first.",
    )
    assert setting.written_by == "template"


def test_templates_serve_when_the_model_fails_and_it_is_asked_once(bench, engine):
    bench.configure(models={"task": "openai/scripted", "api_base": bench.server.url})
    bench.server.reflection = lambda call: Error(500)
    for proposal in propose(engine, not_found("a"), not_found("b")):
        assert proposal.written_by.startswith("template, as the model failed")
        assert f"`{proposal.tool_name}`" in proposal.patch_after
    assert len(bench.server.calls) == 1


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_run_resumes_to_one_proposal_and_never_touches_the_file(
    bench, engine, workers, seed
):
    random, run = Random(seed), bench.start()
    calls = random.randrange(60)
    bench.wait_until(lambda: len(bench.server.calls) >= calls or workers[0].poll() is not None)
    time.sleep(random.uniform(0, 0.1))
    workers[0].send_signal(signal.SIGKILL)
    run = bench.finish(run)
    if run.state == "interrupted":
        run = bench.finish(bench.runs.resume(run.run_id))
    [proposal] = engine.proposals()
    assert (run.state, run.proposal_id) == ("passed", proposal.proposal_id)
    assert bench.prompt.read_text() == PROMPT and RULE in proposal.patch_after


def test_a_proof_leaves_out_every_case_that_the_search_saw(bench):
    proposal_id = bench.evolve(seed=7).proposal_id
    bench.cases.write_text(cases(30))
    estimate = bench.runs.estimate(bench.request(target=None, proposal_id=proposal_id))
    assert (estimate.dataset.size_total, estimate.dataset.size_holdout) == (18, 18)
