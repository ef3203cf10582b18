"""Tells each record's format from its keys, and hands it to that format's reader."""

from collections.abc import Iterable, Iterator
from typing import Any

from rootward.errors import InputError
from rootward.model.trace import Skipped, Trace
from rootward.readers import chat, native, tau
from rootward.readers.limits import TOO_DEEP
from rootward.readers.splitting import Piece, Place, Record


class Router:
    def __init__(self, path: Any) -> None:
        self.recognised = False

    def read(self, pieces: Iterable[Piece]) -> Iterator[Trace | Skipped]:
        for piece in pieces:
            if isinstance(piece, Record):
                yield from self._read(piece.value, piece.place)
            else:
                self.recognised |= isinstance(piece, Trace)
                yield piece

    def _read(self, value: Any, place: Place) -> Iterator[Trace | Skipped]:
        try:
            if "simulations" in value:
                for item in tau.simulations_in(value):
                    yield from self._read(item, place)
                return
            for test, read in (
                (tau.is_run, tau.read_run),
                (tau.is_simulation, tau.read_simulation),
                (chat.is_transcript, chat.read_transcript),
                (native.is_trace, native.read_trace),
            ):
                if test(value):
                    self.recognised = True
                    yield read(value)
                    return
            yield place.skip("not in any known trace format")
        except InputError as error:
            yield place.skip(error)
        except RecursionError:
            yield place.skip(TOO_DEEP)

    def flush(self, *, final: bool) -> Iterator[Trace | Skipped]:
        yield from ()
