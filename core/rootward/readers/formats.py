"""Tells each record's format from its keys, and hands it to that format's reader."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rootward.errors import InputError
from rootward.model.trace import Skipped, Trace
from rootward.readers import chat, claude_code, native, tau
from rootward.readers.conversation import is_message
from rootward.readers.limits import TOO_DEEP
from rootward.readers.spans import flat, jaeger, langfuse, otlp_json
from rootward.readers.spans.assembly import Assembly
from rootward.readers.spans.span import Span
from rootward.readers.splitting import Piece, Place, Record
from rootward.readers.values import Json, as_object, first, fold_keys, objects

Results = Iterator[Trace | Skipped]

# Spans wait this long for the rest of their trace. Past it, the oldest traces go out in parts.
_HELD_SPAN_BYTES = 48 * 2**20
_WRAPPER_KEYS = ("traces", "spans", "data", "results", "observations", "conversations")
_ONE_TRACE_A_RECORD = (
    (tau.is_run, tau.read_run),
    (tau.is_simulation, tau.read_simulation),
    (chat.is_transcript, chat.read_transcript),
)


class Router:
    """Reads one input's records. Where a trace is spread over several, it waits for them."""

    def __init__(self, path: Path | None) -> None:
        self.recognised = False
        """Whether any record so far was in a known format, readable or not."""
        self._assembly = Assembly()
        self._spans_went_early = False
        self._transcript = claude_code.Transcript(path)
        self._messages: chat.LooseMessages | None = None
        self._place = Place(str(path), 1)

    def read(self, pieces: Iterable[Piece]) -> Results:
        for piece in pieces:
            if isinstance(piece, Record):
                self._place = piece.place
                yield from _guard(self._route(piece.value, piece.place), piece.place)
            else:
                self.recognised |= isinstance(piece, Trace)
                yield piece

    def flush(self, *, final: bool) -> Results:
        """Hand over what waits. Unless this is `final`, more of the same traces may follow."""
        self._spans_went_early |= not final
        for waiting in (
            self._assembly.take(whole=not self._spans_went_early),
            self._transcript.flush(final=final),
            self._take_messages(final=final),
        ):
            yield from _guard(waiting, self._place)

    def _route(self, value: Any, place: Place) -> Results:
        if isinstance(value, list):  # a conversation in an array of conversations
            value = {"messages": value}
        record = as_object(value)
        known_before, self.recognised = self.recognised, True
        if (results := self._reader_for(record, place)) is not None:
            yield from results
        elif (items := _unwrap(record)) is not None:
            self.recognised = known_before or not items
            yield from self._route_each(items, place)
        elif native.is_trace(record):
            yield native.read_trace(record)
        else:
            self.recognised = known_before
            raise InputError("not a trace, a span or a transcript")

    def _reader_for(self, record: Json, place: Place) -> Iterable[Trace | Skipped] | None:
        if isinstance(record.get("steps"), list) and not chat.is_transcript(record):
            return [native.read_trace(record)]
        # Before transcripts, since a span's input may be a list of messages.
        if (spans := self._span_reader_for(record, place)) is not None:
            return spans
        for recognises, read in _ONE_TRACE_A_RECORD:
            if recognises(record):
                return [read(record)]
        if is_message(record):
            return self._add_message(record, place)
        return self._transcript.add(record) if claude_code.is_event(record) else None

    def _span_reader_for(self, record: Json, place: Place) -> Results | None:
        if otlp_json.is_export(record):
            return self._add_spans(otlp_json.read_span, otlp_json.spans_in(record), place)
        if jaeger.is_trace(record):
            return self._add_spans(jaeger.read_span, jaeger.spans_in(record), place)
        if flat.is_span(record):
            return self._add_spans(flat.read_span, [(record,)], place)
        if langfuse.is_observation(record):
            return self._add_spans(langfuse.read_observation, [(record,)], place)
        if langfuse.is_score(record):
            langfuse.add_score(record, self._assembly)
            return iter(())
        if langfuse.is_trace(record):
            observations = langfuse.observations_in(record, self._assembly)
            return self._add_spans(langfuse.read_observation, zip(observations), place)
        return None

    def _route_each(self, items: list[Any], place: Place) -> Results:
        for number, item in enumerate(items, 1):
            inner = replace(place, item=number)
            yield from _guard(self._route(item, inner), inner)

    def _add_spans(
        self, read: Callable[..., Span], arguments: Iterable[tuple[Json, ...]], place: Place
    ) -> Results:
        for number, encoded in enumerate(arguments, 1):
            try:
                complaint = self._assembly.add(read(*encoded))
            except InputError as error:
                complaint = str(error)
            if complaint:
                yield place.skip(f"span {number}: {complaint}" if number > 1 else complaint)
        if self._assembly.size > _HELD_SPAN_BYTES:
            self._spans_went_early = True
            yield from self._assembly.take(whole=False, oldest_half=True)

    def _add_message(self, message: Json, place: Place) -> Results:
        """An array of messages is one conversation, and so is a file with one on each line."""
        if place.item == 1:
            yield from self._take_messages(final=True)
        self._messages = self._messages or chat.LooseMessages()
        self._messages.add(message)

    def _take_messages(self, *, final: bool) -> Results:
        if messages := self._messages:
            self._messages = None if final else messages
            yield from messages.news()


def _unwrap(record: Json) -> list[Any] | None:
    """The records inside one that only wraps them."""
    if isinstance(record.get("simulations"), list):
        return tau.simulations_in(record)
    if otlp_json.is_export(inner := as_object(first(record, "trace", "result"))):
        return [inner]
    fields = fold_keys(record)
    for key in _WRAPPER_KEYS:
        if isinstance(items := fields.get(key), list):
            if key == "spans":
                return [flat.within(fields, span) for span in objects(items)]
            return items
    return None


def _guard(results: Results, place: Place) -> Results:
    """A record that cannot be read is skipped with the reason, and costs no other."""
    try:
        yield from results
    except InputError as error:
        yield place.skip(error)
    except RecursionError:
        yield place.skip(TOO_DEEP)
