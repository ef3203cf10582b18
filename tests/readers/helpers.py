import json

from rootward.model.trace import Skipped, Trace
from rootward.readers.files import Reading


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(*paths):
    """The traces and the skipped records in these paths."""
    results = list(Reading([str(path) for path in paths]))
    return (
        [result for result in results if isinstance(result, Trace)],
        [result for result in results if isinstance(result, Skipped)],
    )


def ids(traces):
    return [trace.trace_id for trace in traces]


def calls(trace):
    return [step for step in trace.steps if step.kind == "tool"]
