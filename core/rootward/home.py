"""The folder that holds all state, readable by its owner only."""

import getpass
import glob
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from filelock import BaseFileLock

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600


class Home(NamedTuple):
    root: Path

    @classmethod
    def locate(cls, given: str | Path | None = None) -> "Home":
        chosen = given or os.environ.get("ROOTWARD_HOME") or "~/.rootward"
        return cls(Path(chosen).expanduser().resolve())

    @property
    def config(self) -> Path:
        return self.root / "config.yaml"

    @property
    def database(self) -> Path:
        return self.root / "rootward.db"

    @property
    def guidance(self) -> Path:
        return self.root / "overlay" / "guidance.md"

    @property
    def tools(self) -> Path:
        return self.root / "overlay" / "tools.yaml"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def cases(self) -> Path:
        return self.root / "cases"

    def create(self) -> None:
        # A folder made by hand to be the home is closed too, but not one that serves other ends.
        if self.root.is_dir() and set(self.root.iterdir()) <= {self.config}:
            self.root.chmod(PRIVATE_FOLDER)
        for folder in (self.root, self.tools.parent, self.runs):
            folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)

    def resolve(self, written: str) -> Path:
        """A path as config.yaml gives it."""
        return Path(os.path.normpath(self.root / Path(written).expanduser()))

    def lock(self, name: str) -> "BaseFileLock":
        """A lock across processes, which a killed holder releases."""
        from filelock import FileLock  # Slow to import, and readers never lock.

        return FileLock(self.root / f".{name}.lock", mode=PRIVATE_FILE)


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return "operator"


def server_url(given_url: str | None, given_home: str | Path | None) -> str | None:
    """The server to use instead of a home. A home that was given outranks the environment."""
    return given_url or (None if given_home else os.environ.get("ROOTWARD_URL"))


def file_signature(path: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file does. None where there is no file."""
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def write_atomically(path: Path, content: bytes) -> None:
    """Leave `path` wholly old or wholly new, whenever the process dies.

    A symlink is written through. An existing file keeps its mode and, where allowed, its owner;
    a new one is private.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.touch(PRIVATE_FILE, exist_ok=False)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            _copy_ownership(path.stat(), draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Clear up after a `write_atomically` that was killed. None may be under way."""
    path = path.resolve()
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink()


def _copy_ownership(original: os.stat_result, draft: Path) -> None:
    if os.geteuid() == 0:
        os.chown(draft, original.st_uid, original.st_gid)
    elif original.st_gid in os.getgroups():
        os.chown(draft, -1, original.st_gid)
    draft.chmod(original.st_mode)
