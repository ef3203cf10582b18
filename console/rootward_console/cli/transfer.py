"""`import` and `export`."""

import signal
import sys
import time

import click

from rootward.errors import UnavailableError
from rootward.model.report import ImportSummary, TraceQuery
from rootward.model.trace import Skipped, Trace
from rootward_console.cli import output
from rootward_console.cli.session import Session, command
from rootward_console.wording import count

_RETRY_SECONDS = 5
_CLEAR_LINE = "\r\x1b[K"


@command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(allow_dash=True))
@click.option("--follow", is_flag=True, help="Keep reading as files grow, until Ctrl-C.")
def import_traces(session: Session, paths: tuple[str, ...], follow: bool) -> None:
    """Read traces from files, folders or - (standard input).

    The format is found from the content. Importing the same traces again adds nothing.
    """
    from rootward.importing import Importer
    from rootward.readers.files import Reading

    reading = Reading(paths, follow=follow)

    def show_skipped(skipped: Skipped) -> None:
        _progress("")
        output.say(f"{skipped.source}: skipped: {skipped.reason}")

    def show_progress(so_far: ImportSummary) -> None:
        share = reading.bytes_read / reading.bytes_total if reading.bytes_total else 1
        _progress(count(so_far.traces, "trace") + (f", {share:.0%} read" if share < 1 else ""))

    importer = Importer(session.backend, show_skipped, show_progress, _wait if follow else None)
    if follow:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        importer.run(reading)
    except KeyboardInterrupt:
        if not follow:
            output.say(f"\nStopped. {_described(importer.summary)}")
            raise
    finally:
        _progress("")
    session.backend.tick()
    summary = importer.summary
    session.show(summary, lambda: _described(summary))
    if summary.skipped and not (summary.traces or follow):
        raise click.ClickException("Nothing could be read.")


@command()
def export(session: Session) -> None:
    """Write every trace as native JSON Lines, oldest first."""
    from msgspec.structs import astuple

    from rootward.backend import search

    native = len(Trace.__struct_fields__)
    for page in search(session.backend, TraceQuery(oldest_first=True, limit=500)):
        lines = (output.json_line(Trace(*astuple(row)[:native])) for row in page.traces)
        click.echo(b"".join(lines), nl=False)


def _wait(error: UnavailableError) -> None:
    _progress("")
    output.say(f"Trying again in {_RETRY_SECONDS} s: {error}")
    time.sleep(_RETRY_SECONDS)


def _progress(line: str) -> None:
    if sys.stderr.isatty():
        click.echo(_CLEAR_LINE + line, err=True, nl=False)


def _described(summary: ImportSummary) -> str:
    skipped = f" Skipped {count(summary.skipped, 'record')}." if summary.skipped else ""
    return (
        f"Read {count(summary.traces, 'trace')} ({summary.new_traces:,} new):"
        f" {count(summary.steps, 'step')}, {count(summary.tool_calls, 'tool call')},"
        f" {summary.failed_tool_calls:,} failed.{skipped}"
    )
