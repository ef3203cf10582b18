import asyncio

import pytest

import rootward


@pytest.fixture
def obey(engine):
    return engine.home.tools.write_text


def flaky(failures, **declared):
    calls = []

    @rootward.tool(name="api", **declared)
    def api(query="q", count=None, timeout=5):
        calls.append((query, count, timeout))
        if len(calls) <= failures:
            raise ConnectionError("reset")
        return [len(calls)]

    return api, calls


def test_a_timeout_is_passed_however_the_tool_is_called(obey):
    api, calls = flaky(0)
    obey("api.timeout: 12")
    with rootward.trace():
        api(), api(timeout=1), api("q", None, 1)
    assert [timeout for *_, timeout in calls] == [12, 12, 12]


async def test_a_timeout_is_enforced_on_an_async_tool(obey, recorded):
    @rootward.tool
    async def api():
        await asyncio.Event().wait()

    obey("api.timeout: 0.01")
    with rootward.trace(), pytest.raises(TimeoutError, match=r"after 0\.01 s"):
        await api()
    assert recorded()[0].steps[0].status == "timeout"


def test_retries_back_off_and_are_one_step(obey, clock, recorded):
    api, _ = flaky(3, idempotent=True)
    obey("api.retry: {max_retries: 3, base_delay: 2, max_delay: 5}")
    with rootward.trace():
        assert api() == [4]
    [step] = recorded()[0].steps
    assert (step.status, step.duration_ms, step.metadata) == ("success", 11_000, {"attempts": 4})


async def test_async_retries_end_with_the_tools_own_error(obey):
    calls = []

    @rootward.tool(idempotent=True)
    async def api():
        calls.append(1)
        raise KeyError("x")

    obey("api.retry: {max_retries: 2, base_delay: 0}")
    with rootward.trace(), pytest.raises(KeyError):
        await api()
    assert len(calls) == 3


def test_only_an_idempotent_tool_is_retried_or_cached(obey):
    api, calls = flaky(1)
    obey("api.retry: {max_retries: 3}\napi.cache_seconds: 60")
    with rootward.trace():
        with pytest.raises(ConnectionError):
            api()
        assert (api(), api(), len(calls)) == ([2], [3], 3)


def test_the_cache_hands_out_copies_until_they_expire(obey, clock):
    api, _ = flaky(0, idempotent=True)
    obey("api.cache_seconds: 60")
    with rootward.trace():
        api({"a": 1}).append("spoiled")
        assert (api({"a": 1}), api({"a": 2}), api(1), api(True)) == ([1], [2], [3], [4])
        clock.advance(61)
        assert api({"a": 1}) == [5]


def test_calls_are_paced(obey, clock):
    api, _ = flaky(0)
    obey("api.min_interval: 2")
    started = clock()
    api(), api(), api()
    assert clock() - started == 4


def test_arguments_are_defaulted_converted_and_checked(obey):
    api, calls = flaky(0)
    obey("api.defaults: {count: 10}\napi.types: {count: int}\napi.required: [query]")
    with rootward.trace():
        api("a"), api("b", "4")
        with pytest.raises(rootward.ToolRefusedError, match="'count': must be int"):
            api("c", count="4.5")
        with pytest.raises(rootward.ToolRefusedError, match="missing required argument 'query'"):
            api()
    assert calls == [("a", 10, 5), ("b", 4, 5)]


def test_a_tool_waits_for_its_lookup(obey, recorded):
    api, calls = flaky(0)
    lookup = rootward.tool(name="lookup")(lambda: None)
    obey("api.only_after: [lookup]")
    with rootward.trace():
        with pytest.raises(rootward.ToolRefusedError, match="call lookup first"):
            api()
        lookup(), api()
    assert [step.status for step in recorded()[0].steps] == ["skipped", "success", "success"]
    assert len(calls) == 1


def test_a_failure_holds_back_its_dependents_until_it_works(obey):
    api, _ = flaky(1)
    pay = rootward.tool(name="pay")(lambda: "paid")
    obey("api.blocks_on_failure: [pay]")
    with rootward.trace():
        with pytest.raises(ConnectionError):
            api()
        with pytest.raises(rootward.ToolRefusedError, match="needs api"):
            pay()
        api()
        assert pay() == "paid"


def test_a_failed_call_is_not_repeated_within_a_trace(obey):
    api, _ = flaky(1)
    obey("api.max_failures: 1")
    with rootward.trace():
        with pytest.raises(ConnectionError):
            api("a")
        with pytest.raises(rootward.ToolRefusedError, match="already failed"):
            api("a")
        assert api("b") == [2]
    with rootward.trace():
        assert api("a") == [3]


def test_a_broken_file_leaves_the_last_settings_and_warns_once(obey, caplog):
    api, calls = flaky(0)
    for text in ("api.timeout: 12", "api.timeout: soon", "api.timeout: soon"):
        obey(text)
        with rootward.trace():
            api()
    assert [timeout for *_, timeout in calls] == [12, 12, 12]
    assert len(caplog.records) == 1 and "timeout" in caplog.text


def test_a_failed_call_may_be_repeated_after_a_new_login(obey):
    api, _ = flaky(2)
    obey("api.max_failures: 1")
    with rootward.trace():
        for ending in "ab":
            with pytest.raises(ConnectionError):
                api("x" * 2000 + ending)
        rootward.tool(lambda: "logged in")()
        assert api("x" * 2000 + "a") == [3]


def test_a_run_that_ends_on_a_refusal_has_failed(obey, recorded):
    api, _ = flaky(0)
    obey("api.only_after: [lookup]")
    with rootward.trace(), pytest.raises(rootward.ToolRefusedError):
        api()
    assert not recorded()[0].succeeded
