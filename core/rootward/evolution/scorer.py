"""Score a text on a case: by the judge, by exact match or by the check command."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct

from rootward.evolution import judge
from rootward.evolution.artifact import Artifact
from rootward.evolution.cases import Case, plain
from rootward.evolution.chat import Chat
from rootward.evolution.check import CheckRunner
from rootward.evolution.judge import Grade
from rootward.evolution.ledger import CallError, Ledger, digest
from rootward.evolution.plan import Plan
from rootward.evolution.redaction import Redactor

_JUDGE_ATTEMPTS = 3
_OUTAGE_AFTER = 8
"""Unscored cases in a row."""
_MAX_FEEDBACK_CHARS = 4_000


class Trial(Struct, frozen=True):
    """One text on one case. Its strings are safe to store and to show a model."""

    score: float | None
    """None is unscored, and `feedback` then says why."""
    output: str
    feedback: str


class Scorer:
    def __init__(self, plan: Plan, ledger: Ledger, checker: CheckRunner | None) -> None:
        self._plan, self._ledger, self._checker = plan, ledger, checker
        self._baseline = plan.baseline
        self._chats = {role: Chat(model, role) for role, model in plan.models.items()}
        self._redact = Redactor(plan.models.values())
        self._lock = threading.Lock()
        self._tried: set[str] = set()
        self._unscored_in_a_row = 0
        self.last_failure = ""

    def try_case(self, text: Artifact, case: Case) -> Trial:
        key = digest(text.text, case)
        try:
            trial = self._score(key, text, case)
        except CallError as error:
            trial = Trial(None, "", self._redact(str(error))[:_MAX_FEEDBACK_CHARS])
        self._tally(key, trial)
        return trial

    def try_cases(
        self, text: Artifact, cases: Sequence[Case], on_done: Callable[[int], None]
    ) -> list[float | None]:
        scores = []
        with ThreadPoolExecutor(self._plan.settings.threads) as pool:
            for trial in pool.map(partial(self.try_case, text), cases):
                scores.append(trial.score)
                on_done(len(scores))
        return scores

    def _score(self, key: str, text: Artifact, case: Case) -> Trial:
        if self._checker:
            return self._ledger.once(key, Trial, partial(self._check, self._checker, text, case))
        answer = self._ledger.once(key, Trial, partial(self._answer, text, case))
        if self._plan.scoring == "exact":
            return answer
        # Keyed on the output and not the text, so two texts that answer alike share a verdict.
        asked = judge.question(
            self._redact(case.task_input), self._redact(case.expected_behavior), answer.output
        )
        grade = self._ledger.once(digest(asked), Grade, partial(self._judge, asked))
        penalty = self._baseline.length_penalty(text)
        note = f" The instructions' length cost {penalty:.2f}." if penalty else ""
        return Trial(max(0.0, grade.score - penalty), answer.output, grade.feedback + note)

    def _answer(self, text: Artifact, case: Case) -> Trial:
        """The task model's output, matched exactly before masking can make two secrets alike."""
        reply = self._chats["task"].ask(text.deployed, self._redact(case.task_input), self._ledger)
        if not reply.finished:
            raise CallError("the task model's reply was cut off")
        matched = plain(reply.text) == plain(case.expected_behavior)
        feedback = "Correct." if matched else f"Wrong. Expected exactly: {case.expected_behavior}"
        return Trial(float(matched), self._redact(reply.text), self._redact(feedback))

    def _judge(self, asked: str, attempts: int = _JUDGE_ATTEMPTS) -> Grade:
        reply = self._chats["judge"].ask(judge.INSTRUCTIONS, asked, self._ledger)
        try:
            if not reply.finished:
                raise CallError("the judge's verdict was cut off")
            return judge.read_verdict(self._redact(reply.text))
        except CallError as error:
            self._ledger.log(f"{error}: {self._redact(reply.text)[:300]}")
            if attempts == 1:
                raise
            return self._judge(asked, attempts - 1)

    def _check(self, checker: CheckRunner, text: Artifact, case: Case) -> Trial:
        with self._ledger.call("check"):
            grade = checker.grade(text.text, case)
        printed = self._redact(grade.feedback)[-_MAX_FEEDBACK_CHARS:]
        expected = case.expected_behavior and f"\nExpected: {self._redact(case.expected_behavior)}"
        return Trial(grade.score, "", f"{printed}{expected}\nScore: {grade.score:g}".strip())

    def _tally(self, key: str, trial: Trial) -> None:
        with self._lock:
            if key in self._tried:
                return
            self._tried.add(key)
            if trial.score is not None:
                self._unscored_in_a_row = 0
                return
            self._unscored_in_a_row += 1
            self.last_failure = trial.feedback
            self._ledger.count_unscored()
            self._ledger.log(f"unscored: {trial.feedback}")
            out_of = max(len(self._tried), len(self._plan.split.holdout))
            too_many = self._ledger.spend.unscored > self._plan.settings.max_unscored * out_of
            if too_many or self._unscored_in_a_row >= _OUTAGE_AFTER:
                self._ledger.stop(
                    "too_many_unscored",
                    f"Too many cases went unscored. The last because {trial.feedback}",
                )
