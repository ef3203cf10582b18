"""Four writers, a server and two consoles on one home, all at once."""

import asyncio
from contextlib import closing

from rootward.api.client import Client
from rootward.engine import Engine
from tests.api.serving import serve_command
from tests.console.stage import console, press, refresh, shown, toasts
from tests.faults.test_sharing import all_at_once
from tests.samples import not_found, passing, propose, timeout

WRITER = """
for n in range(30):
    engine.ingest([trace(call("a"), trace_id=f"{me} {n} {k}") for k in range(20)])
"""


async def test_nothing_is_lost_and_one_apply_wins(engine):
    propose(engine, timeout(), not_found())
    before = engine.status().total_traces

    async def operator(*keys):
        app = console(Engine(engine.home))
        async with app.run_test(size=(100, 30), notifications=True) as pilot:
            await press(pilot, "2", "3", "4", *keys, "a", "enter")
            await writers
            await refresh(pilot)
            await press(pilot, "4")
            return shown(app) + toasts(app)

    def post(url):
        with closing(Client(url, home=engine.home)) as client:
            for _ in range(30):
                client.ingest(passing(20))

    with serve_command(engine.home.root) as (_, url):
        writers = asyncio.gather(
            asyncio.to_thread(all_at_once, WRITER, "abcd"), asyncio.to_thread(post, url)
        )
        screens = await asyncio.gather(operator(), operator("j"))

    status = engine.status()
    assert (status.total_traces, status.active_proposals) == (before + 5 * 600, 1)
    for screen in screens:
        assert "watching" in screen and "A bug" not in screen, screen
