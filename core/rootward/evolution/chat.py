"""Talk to one model through DSPy."""

import os
import re
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import dspy
from dspy.lm15 import Config, Message, Request
from dspy.utils.exceptions import LMError, LMRateLimitError, is_retryable_lm_error
from msgspec import Struct
from tenacity import RetryCallState, Retrying, retry_if_exception

from rootward.evolution.ledger import CallError, Ledger, Receipt
from rootward.evolution.simulated.engine import SimulatedEngine
from rootward.model.run_settings import SIMULATED, Model, Role

_ATTEMPTS = 4
_ATTEMPTS_WHEN_RATE_LIMITED = 8
_MAX_WAIT_SECONDS = 60
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class Reply(Struct, frozen=True):
    text: str
    finished: bool
    """False when it was cut off at the token limit, or by a filter."""


class Chat:
    def __init__(self, model: Model, role: Role) -> None:
        # Or the first call downloads a price list, from a host that the user never named.
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"
        self.label = f"{role} {model.model}"
        self._config = Config(temperature=model.temperature, max_tokens=model.max_tokens)
        self._model, self._role = model, role

    @cached_property
    def lm(self) -> Any:
        # The cache would hide noise, and DSPy's own retries would go uncounted.
        connection = _connection(self._model, self._role)
        return dspy.LM(self._model.model, cache=False, num_retries=0, **connection)

    def send(self, system: str, user: str, receipt: Receipt) -> Reply:
        """One attempt."""
        lm = self.lm.copy()  # Its history, which holds the price, is then this call's alone.
        response = lm(
            Request(lm.model, (Message.user(user),), system=system or None, config=self._config)
        )
        receipt.tokens = response.usage.total_tokens or 0
        receipt.cost = lm.history[-1]["cost"]
        if response.finish_reason != "stop":
            receipt.outcome = f"cut off ({response.finish_reason})"
        text = _THINKING.sub("", response.text or "").strip()
        return Reply(text, finished=response.finish_reason == "stop")

    def ask(self, system: str, user: str, ledger: Ledger) -> Reply:
        """Retry what may pass, and charge every attempt to the ledger."""

        def attempt() -> Reply:
            with ledger.call(self.label) as receipt:
                return self.send(system, user, receipt)

        retrying = Retrying(
            retry=retry_if_exception(is_retryable_lm_error), wait=_wait, stop=_give_up, reraise=True
        )
        try:
            return retrying(attempt)
        except LMError as error:
            first_paragraph = str(error).partition("\n\n")[0]
            raise CallError(f"the {self.label} call failed: {first_paragraph}") from error
        except ImportError:
            ledger.stop(
                "unknown_provider",
                f"DSPy does not know the provider of {self._model.model}. Check its spelling, "
                "use openai/NAME with an API base, or install dspy[litellm] for more providers.",
            )


def _connection(model: Model, role: Role) -> dict[str, Any]:
    if model.model == SIMULATED:
        return {"engine": SimulatedEngine(role)}
    settings: dict[str, Any] = {"timeout": model.timeout_seconds}
    if model.api_key_env:
        settings["api_key"] = os.environ[model.api_key_env]
    if model.api_base:
        settings |= {"api_base": _with_version(model.api_base), "model_type": "chat"}
        if model.model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY"):
            settings.setdefault("api_key", "none")  # Local servers want none, but DSPy insists.
    return settings


def _with_version(api_base: str) -> str:
    api_base = api_base.rstrip("/")
    return api_base if urlsplit(api_base).path else f"{api_base}/v1"


def _error(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _wait(state: RetryCallState) -> float:
    asked_for = getattr(_error(state), "retry_after", None)
    wait = 2.0 ** (state.attempt_number - 2) if asked_for is None else float(asked_for)
    return min(wait, _MAX_WAIT_SECONDS)


def _give_up(state: RetryCallState) -> bool:
    limited = isinstance(_error(state), LMRateLimitError)
    return state.attempt_number >= (_ATTEMPTS_WHEN_RATE_LIMITED if limited else _ATTEMPTS)
