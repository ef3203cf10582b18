"""Text that the agent puts into its prompts. Reading it here is what marks a patch as live."""

from pathlib import Path

from rootward.recorder import runtime
from rootward.recorder.scopes import open_trace


def guidance() -> str:
    """Applied prompt patches and procedures, ready to append to a prompt, or nothing."""
    trace = open_trace()
    overlay = trace.overlay if trace else runtime.current().overlay.current()
    _note_version("guidance", overlay.guidance_version)
    text = overlay.guidance.strip()
    return f"\n\n{text}\n" if text else ""


def read_prompt(path: str | Path) -> str:
    """The text of one of the agent's own files, as named under `targets:` in config.yaml."""
    from rootward.overlay import version_of

    content = Path(path).read_bytes()
    _note_version(str(path), version_of(Path(path), content))
    return content.decode("utf-8-sig")


def _note_version(source: str, version: str) -> None:
    runtime.versions_read[source] = version
    if trace := open_trace():
        trace.versions[source] = version
