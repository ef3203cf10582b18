"""Runs `on_change`, the user's command that makes the agent read its files again."""

import os
import subprocess
from contextlib import suppress
from tempfile import TemporaryFile

from rootward.home import Home
from rootward.masking import mask
from rootward.model.proposal import Proposal, Reload
from rootward.proposals.lifecycle import Lifecycle
from rootward.store import Store

TIMEOUT_SECONDS = 120
_OUTPUT_SHOWN = 300


def run_pending(
    home: Home, store: Store, lifecycle: Lifecycle, command: str | None, wait: bool
) -> None:
    """Without `wait`, leave it to whoever is at it now, which may be this very process's parent."""
    if not command or not store.proposals.awaiting_reload():
        return
    from filelock import Timeout

    with suppress(Timeout), home.lock("on_change").acquire(blocking=wait):
        for pending in store.proposals.awaiting_reload():
            result = _run(command, home, pending.proposal)
            with lifecycle.locked():
                entry = store.proposals.get(pending.proposal.proposal_id)
                # If it was rolled back while the command ran, the command is due once more.
                if entry.proposal.status is pending.proposal.status:
                    action = f"on_change {result.state}"
                    lifecycle.record(
                        entry.changed(on_change=result), action, "rootward", result.error
                    )


def _run(command: str, home: Home, proposal: Proposal) -> Reload:
    details = {
        "ROOTWARD_PROPOSAL": proposal.proposal_id,
        "ROOTWARD_STATUS": proposal.status,
        "ROOTWARD_PATH": proposal.path,
    }
    # A file, not a pipe: an agent that the command starts would hold a pipe open.
    with TemporaryFile() as output:
        try:
            code = subprocess.run(
                command,
                shell=True,
                cwd=home.root,
                env=os.environ | details,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=TIMEOUT_SECONDS,
                start_new_session=True,
            ).returncode
        except subprocess.TimeoutExpired:
            return Reload("failed", f"it did not finish in {TIMEOUT_SECONDS} s")
        output.seek(max(0, output.seek(0, os.SEEK_END) - 16 * _OUTPUT_SHOWN))
        said = mask(output.read().decode(errors="replace")).strip()[-_OUTPUT_SHOWN:]
    return Reload("failed", f"exit {code}: {said}".rstrip(": ")) if code else Reload("done")
