"""Reads traces from files, folders and standard input."""

import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rootward.errors import InputError
from rootward.model.trace import Skipped, Trace
from rootward.readers.source import Source


class Reading:
    def __init__(self, paths: Sequence[str], *, follow: bool = False) -> None:
        self.bytes_read = 0
        self._files: list[tuple[Path, bool]] = []
        self._stdin = "-" in paths
        for path in (Path(name) for name in paths if name != "-"):
            if not path.exists():
                raise InputError(f"{path} does not exist")
            found = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
            self._files += [(file, file == path) for file in found]
        self.bytes_total = sum(path.stat().st_size for path, _ in self._files)

    def __iter__(self) -> Iterator[Trace | Skipped | None]:
        if self._stdin:
            stream = io.BufferedReader(sys.stdin.buffer)  # type: ignore[type-var]
            yield from Source("stdin", None).read(stream, follow=False)
        for path, named in self._files:
            source, before = Source(str(path), path), self.bytes_read
            try:
                with path.open("rb") as stream:
                    for result in source.read(stream, follow=False):
                        self.bytes_read = before + source.position
                        yield result
            except InputError as error:
                if named:
                    raise
                yield Skipped(str(path), str(error))
