"""Seeded traffic with a known truth."""

from random import Random

from tests.samples import START, call, failure, trace


def incident(seed, number, incident_from, **during):
    """80% succeed, and an old, common error does no harm. The incident costs 15 points."""
    random = Random(seed)
    for n in range(number):
        steps = [failure("menu", "invalid JSON")] * (random.random() < 0.3) + [call("reply")]
        succeeded = random.random() < 0.8
        if n >= incident_from and random.random() < 0.15 / 0.8:
            steps, succeeded = [failure("pay", "503 Service Unavailable")], False
        fields = during if n >= incident_from else {}
        yield trace(*steps, score=float(succeeded), created_at=START - number + n, **fields)


def silent_failures(seed, lifted_rate=0.2):
    """1,500 traces, of which 20% fail with no error. One in ten uses `risky`."""
    random = Random(seed)
    for _ in range(1500):
        tools = random.sample([f"tool_{n}" for n in range(12)], random.randint(2, 5))
        if risky := random.random() < 0.1:
            tools.insert(random.randrange(len(tools)), "risky")
        failed = random.random() < (lifted_rate if risky else 0.2)
        steps = [call(tool, output_summary="ok") for tool in tools]
        yield trace(*steps, score=float(not failed), model_used=random.choice("xy"))
