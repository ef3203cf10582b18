"""The top of the overview: what changed, and success over time."""

from bisect import bisect_right
from collections.abc import Iterator
from statistics import median_high

from rich.text import Text

from rootward.model.finding import Change
from rootward.model.report import Overview, Stretch
from rootward_console import wording
from rootward_console.drawing import plots
from rootward_console.drawing.text import BLANK, brief, facts, fitted, literal, spread
from rootward_console.wording import count, percent

_AXIS = 6
_FEWEST_TRACES_A_BAR = 25
_FEWEST_BARS = 12
_SAG = 0.1
_MARKS = {"apply": ("▲", "accent", "applied"), "rollback": ("▼", "warn", "rolled back")}


def health(overview: Overview, now: float, width: int, height: int) -> Iterator[Text]:
    if not overview.traces:
        yield literal(("No trace arrived in this window. Press w for another.", "muted"))
        return
    story = [_headline(overview, now, width)]
    if overview.change:
        story += [fitted(line, width) for line in _what_changed(overview.change)]
    story = story[: max(2, height // 2 - 1)] + [BLANK] * (height > 9)
    yield from story
    yield from _chart(overview, now, width, height - len(story))


def welcome(width: int, height: int) -> Iterator[Text]:
    yield literal(("No traces yet.", "bold"), " They show here as soon as any process stores one.")
    yield BLANK
    ways = [
        ("From files", "rootward import FILE", "OTLP, Langfuse, chat transcripts and more"),
        ("From Python", "with rootward.trace(goal): ...", "and @rootward.tool on each tool"),
        ("Over HTTP", "rootward serve", "then point an OpenTelemetry exporter at it"),
        ("Just looking", "rootward demo", "a simulated agent, with no key and no network"),
    ]
    yield from facts(
        [(way, literal((how, "key"), "\n", (note, "muted"), "\n")) for way, how, note in ways],
        width,
    )


def _headline(overview: Overview, now: float, width: int) -> Text:
    change = overview.change
    whole = f"{percent(overview.success_rate)} of {count(overview.traces, 'trace')}"
    if overview.inferred_share >= 0.005:
        whole += f", {percent(overview.inferred_share)} inferred"
    if change is None:
        return literal((f"Success: {whole}.", "bold"), (" No shift found.", "muted"))
    lead = literal((wording.shift(change, now), "bad" if change.points < 0 else "good"))
    lead.stylize("bold")
    return spread(lead, literal((f"  overall {whole}", "muted")), width)


def _what_changed(change: Change) -> Iterator[Text]:
    also = [brief(f"At the same time, {'; '.join(change.also_changed)}", "muted")]
    for grown in change.grew[:1]:
        yield brief(wording.growth(grown))
        if grown.advice:
            yield brief(grown.advice, "warn")
    yield from also * bool(change.also_changed)
    yield from (brief(wording.growth(grown)) for grown in change.grew[1:3])


def _chart(overview: Overview, now: float, width: int, height: int) -> Iterator[Text]:
    width, rows = width - _AXIS, max(1, height - 2)
    stretches = _merged(overview.series, width // 2)
    rates = [stretch.succeeded / stretch.traces for stretch in stretches]
    usual = median_high(sorted(rates)[len(rates) // 2 :])
    shown = [rates[column * len(rates) // width] for column in range(width)]
    columns = [(rate, "bad" if rate < usual - _SAG else "good") for rate in shown]
    ticks = {rows // 2: "50%" * (rows > 3), 0: "100%"}
    for row, line in enumerate(plots.bars(columns, rows)):
        tick = ticks.get(row, "")
        yield literal((f"{tick:>4} ", "muted"), ("┤" if tick else "│", "faint"), line)
    marks = _marks(overview, stretches, width)
    yield literal(("  0% ", "muted"), ("└", "faint"), plots.marked(width, marks, "─"))
    legend = {sign: words for sign, _, words in _MARKS.values()}
    named = [(column, legend[sign], style) for column, sign, style in reversed(marks)]
    times = [
        (column, wording.moment(stretches[column * len(stretches) // width].at, now), "muted")
        for column in (0, width - 1, *range(0, width, 24))
    ]
    yield literal(" " * _AXIS, plots.labels(width, named + times))


def _merged(series: list[Stretch], most: int) -> list[Stretch]:
    """Few enough stretches that each is a rate, and not a coin's toss."""
    traces = sum(stretch.traces for stretch in series)
    bars = max(1, min(most, len(series), max(_FEWEST_BARS, traces // _FEWEST_TRACES_A_BAR)))
    groups = [series[n * len(series) // bars : (n + 1) * len(series) // bars] for n in range(bars)]
    return [
        Stretch(g[0].position, g[0].at, sum(s.traces for s in g), sum(s.succeeded for s in g))
        for g in groups
    ]


def _marks(overview: Overview, stretches: list[Stretch], width: int) -> list[plots.Mark]:
    scale = plots.Scale(0, len(stretches), width)
    marks = []
    for entry in overview.marks:
        index = max(0, bisect_right(stretches, entry.position, key=lambda s: s.position) - 1)
        within = (entry.position - stretches[index].position) / stretches[index].traces
        marks.append((scale.cell(index + within), *_MARKS[entry.action][:2]))
    return marks
