"""One input, read as far as it goes and then again as it grows: plain, gzip or SQLite."""

import gzip
import io
import select
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from rootward.errors import InputError, TooLargeError
from rootward.model.trace import Skipped, Trace
from rootward.readers.formats import Router
from rootward.readers.limits import MAX_GZIP_RATIO, MAX_RECORD_CHARS
from rootward.readers.native import read_clean
from rootward.readers.splitting import Splitter

_CHUNK_BYTES = 2**18
_GZIP_MAGIC = b"\x1f\x8b"
_SQLITE_MAGIC = b"SQLite format 3\0"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
# This many unreadable records, with no readable one before them, are not a trace file.
_PATIENCE = 1000

Results = Iterator[Trace | Skipped]


class Source:
    """Reads one input's bytes in order. An input in no known format is an `InputError`."""

    def __init__(self, name: str, path: Path | None) -> None:
        self.name = name
        self.position = 0
        self.can_grow = True
        """Whether more bytes at its end would be more records."""
        self._path = path
        self._splitter = Splitter(name, read_clean)
        self._router = Router(path)
        self._doubts: list[Skipped] = []

    def read(self, stream: io.BufferedReader, *, follow: bool) -> Results:
        """What `stream` holds from here on. Unless it is followed, its end is the input's end."""
        try:
            yield from self._vouch(self._read(stream, follow))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            yield from self._vouch(self._flush(final=True))
            yield from self._vouch([Skipped(self.name, f"damaged gzip: {error}")])
        if not (follow and self.can_grow):
            yield from self.finish()

    def finish(self) -> Results:
        yield from self._vouch(self._flush(final=True))
        if self._doubts:
            raise self._unknown_format()

    def _read(self, stream: io.BufferedReader, follow: bool) -> Results:
        if self.position:
            yield from self._read_json(self._chunks(stream, follow), follow)
            return
        if follow and _would_block(stream):
            return
        packed = stream.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC)
        chunks = self._unpacked(stream) if packed else self._chunks(stream, follow)
        head = next(chunks, b"")
        is_database = head.startswith(_SQLITE_MAGIC)
        self.can_grow = not (packed or is_database)
        if head.startswith(_UTF16_MARKS):
            raise InputError(f"{self.name} is UTF-16 text; save it as UTF-8")
        if not is_database:
            yield from self._read_json(chain([head], chunks), follow and self.can_grow)
        elif self._path and not packed:
            yield from self._read_database(self._path)
        else:
            with tempfile.NamedTemporaryFile() as copy:
                copy.writelines(chain([head], chunks, self._chunks(stream, follow=False)))
                copy.flush()
                yield from self._read_database(Path(copy.name))

    def _read_json(self, chunks: Iterable[bytes], follow: bool) -> Results:
        before = self.position
        for chunk in chunks:
            yield from self._router.read(self._splitter.feed(chunk))
        if follow and before:
            yield from self._flush(final=False)

    def _read_database(self, path: Path) -> Results:
        from rootward.readers.database import read_database

        self._router.recognised = True
        yield from read_database(path, self.name)

    def _flush(self, *, final: bool) -> Results:
        yield from self._router.read(self._splitter.drain(final=final))
        yield from self._router.flush(final=final)

    def _chunks(self, stream: io.BufferedReader, follow: bool) -> Iterator[bytes]:
        while not (follow and _would_block(stream)):
            if not (chunk := stream.read1(_CHUNK_BYTES)):
                self.can_grow &= _is_file(stream)  # a pipe that ends has ended for good
                return
            self.position += len(chunk)
            yield chunk

    def _unpacked(self, stream: io.BufferedReader) -> Iterator[bytes]:
        packed = _Counting(stream)
        size = 0
        with gzip.GzipFile(fileobj=packed) as unpacker:
            while chunk := unpacker.read1(_CHUNK_BYTES):
                size += len(chunk)
                self.position = packed.count
                if size > max(MAX_RECORD_CHARS, MAX_GZIP_RATIO * packed.count):
                    raise TooLargeError(
                        f"{self.name} unpacks to more than the limit of {MAX_GZIP_RATIO} times "
                        "its size; if it is sound, unpack it first"
                    )
                yield chunk

    def _vouch(self, results: Iterable[Trace | Skipped]) -> Results:
        """Hold back what was skipped until a record shows that this is a trace file."""
        for result in results:
            if isinstance(result, Skipped) and not self._router.recognised:
                self._doubts.append(result)
                if len(self._doubts) >= _PATIENCE:
                    raise self._unknown_format()
                continue
            if self._doubts:
                yield from self._release_doubts()
            yield result
        if self._router.recognised:
            yield from self._release_doubts()

    def _release_doubts(self) -> list[Skipped]:
        doubts, self._doubts = self._doubts, []
        return doubts

    def _unknown_format(self) -> InputError:
        doubt = self._doubts[0]
        where = doubt.source.removeprefix(self.name).replace(":", "line ", 1) or "file"
        return InputError(f"{self.name} is in no known trace format ({where}: {doubt.reason})")


class _Counting(io.RawIOBase):
    """Counts the bytes taken from a stream, since a pipe cannot `tell`."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self.count = 0
        self._stream = stream

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.count += len(data)
        return data


def _is_file(stream: io.BufferedReader) -> bool:
    return stream.seekable()


def _would_block(stream: io.BufferedReader) -> bool:
    return not _is_file(stream) and not select.select([stream], [], [], 0)[0]
