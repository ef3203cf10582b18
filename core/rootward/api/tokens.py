"""The two bearer tokens: the operator's, and the agents'."""

import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from rootward.api.wire import ForbiddenError, UnknownTokenError
from rootward.errors import InputError
from rootward.home import PRIVATE_FILE, Home, read_if_present, write_atomically


@dataclass(frozen=True)
class TokenSource:
    variable: str
    file_name: str

    def file(self, home: Home) -> Path:
        return home.root / self.file_name

    def from_environment(self) -> str:
        return checked(os.environ.get(self.variable, ""), self.variable)

    def from_file(self, home: Home) -> str:
        content = read_if_present(self.file(home)) or b""
        return checked(content.decode("utf-8-sig", "replace"), str(self.file(home)))

    def where(self, home: Home) -> str:
        return f"${self.variable}" if self.from_environment() else str(self.file(home))

    def provide(self, home: Home) -> str:
        """The token, made now if there is none yet."""
        if token := self.from_environment():
            return token
        with home.lock("tokens"):
            if not self.from_file(home):
                write_atomically(self.file(home), f"{secrets.token_hex(32)}\n".encode())
            if self.file(home).stat().st_mode & 0o077:
                self.file(home).chmod(PRIVATE_FILE)
        return self.from_file(home)


OPERATOR = TokenSource("ROOTWARD_TOKEN", "token")
AGENT = TokenSource("ROOTWARD_AGENT_TOKEN", "agent-token")


def checked(token: str, origin: str) -> str:
    """Refused here, as an HTTP library would quote the token in its own refusal."""
    if not re.fullmatch(r"[!-~]*", token.strip()):
        raise InputError(f"{origin} must hold one word of ASCII letters, digits and punctuation.")
    return token.strip()


class Tokens:
    def __init__(self, home: Home) -> None:
        self._operator, self._agent = OPERATOR.provide(home), AGENT.provide(home)
        if self._operator == self._agent:
            raise InputError(
                f"{OPERATOR.where(home)} and {AGENT.where(home)} hold the same token, which would"
                " let any agent apply proposals. Give the operator another."
            )

    def require(self, authorization: str, *, for_agents: bool) -> None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise UnknownTokenError("Send a token, as `Authorization: Bearer TOKEN`.")
        given = token.strip().encode()
        if secrets.compare_digest(given, self._operator.encode()):
            return
        if not secrets.compare_digest(given, self._agent.encode()):
            raise UnknownTokenError("The token is not one of this server's.")
        if not for_agents:
            raise ForbiddenError(
                "The agents' token can only send traces and scores and read the overlay."
                " This needs the operator's."
            )
