"""A model behind an OpenAI-compatible endpoint."""

import os
from collections.abc import Sequence
from threading import Event, Lock
from typing import Any

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from dred.language.models.speaking import Answer, Message, Sampling, without_system_role
from dred.support.errors import DredError
from dred.support.extras import need
from dred.support.messages import warn
from dred.support.threads import pool
from dred.support.types import Count, Natural, Positive

PREFIX = "endpoint:"
_QUIRKS = {
    "max_completion_tokens": ("max_completion_tokens",),
    "top_k": ("top_k",),
    "seed": ("seed",),
    "system": ("system role", "'system'", "roles must alternate", "developer instruction"),
}
"""Parts of a request that servers differ on, and the words by which a refusal points to each."""


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Connection:
    timeout: Positive = 120.0
    retries: Natural = 2
    parallel: Count = 8


class Endpoint:
    """Its address and key come from the environment alone, so no stored file can choose them."""

    chooses = False

    def __init__(self, name: str, connection: Connection):
        need("llm", name, "openai")
        import openai

        if not os.environ.get("OPENAI_BASE_URL"):
            raise DredError(f"{name} needs its server's address: set OPENAI_BASE_URL")
        self.name, self.parallel = name, connection.parallel
        self._key = os.environ.get("OPENAI_API_KEY", "")
        self._quirks, self._lock = frozenset[str](), Lock()
        self.client = openai.OpenAI(
            api_key=self._key or "none",
            timeout=connection.timeout,
            max_retries=connection.retries,
            http_client=openai.DefaultHttpxClient(),  # before 1.55, its own fails on httpx 0.28
        )

    def write(
        self, conversations: Sequence[list[Message]], sampling: Sampling, seeds: Sequence[int]
    ) -> list[Answer]:
        """Every answer, or a `DredError`: a server's failure must not count as the model's.

        After a failure the requests that are left go one at a time, which a busy server may bear.
        """
        requests, failed = list(zip(conversations, seeds, strict=True)), Event()

        def attempt(request: tuple[list[Message], int]) -> Answer | None:
            try:
                return None if failed.is_set() else self._ask(*request, sampling)
            except DredError:
                failed.set()
                return None

        with pool(self.parallel) as threads:
            answers = list(threads.map(attempt, requests))
        return [
            answer or self._ask(*request, sampling)
            for answer, request in zip(answers, requests, strict=True)
        ]

    def _ask(self, conversation: list[Message], seed: int, sampling: Sampling) -> Answer:
        import openai

        quirks = self._quirks
        request = self._request(conversation, seed, sampling, quirks)
        try:
            reply = self.client.chat.completions.with_raw_response.create(**request)
        except openai.APIStatusError as error:
            if error.status_code in (400, 422) and self._adapt(error.response.text, quirks):
                return self._ask(conversation, seed, sampling)
            raise self._failure(f"status {error.status_code}, {error.body}") from None
        except openai.OpenAIError as error:
            raise self._failure(f"{error} Check OPENAI_BASE_URL.") from None
        try:
            choice = reply.parse().choices[0]
            if choice.finish_reason not in ("content_filter", "error", "abort"):
                return Answer(str(choice.message.content or ""), choice.finish_reason == "length")
        except (AttributeError, IndexError, TypeError, ValueError):
            pass
        raise self._failure(f"the reply is no finished chat completion, {reply.text}")

    def _request(
        self, conversation: list[Message], seed: int, sampling: Sampling, quirks: frozenset[str]
    ) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens"
        extra = {limit: sampling.answer_tokens}
        if sampling.top_k and "top_k" not in quirks:
            extra["top_k"] = sampling.top_k
        if "seed" not in quirks:
            extra["seed"] = int(seed) % 2**31
        return {
            "model": self.name.removeprefix(PREFIX),
            "messages": without_system_role(conversation) if "system" in quirks else conversation,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "extra_body": extra,
        }

    def _adapt(self, refusal: str, known: frozenset[str]) -> bool:
        """Whether the refusal names a quirk that its request did not allow for. It is then kept."""
        named = {q for q, words in _QUIRKS.items() if any(w in refusal.lower() for w in words)}
        with self._lock:
            if "top_k" in named - self._quirks:
                warn(f"{self.name} refuses top_k, so it samples without: set top_k=0")
            if "seed" in named - self._quirks:
                warn(f"{self.name} refuses a seed, so its answers cannot be repeated")
            self._quirks |= named
        return bool(named - known)

    def _failure(self, reason: str) -> DredError:
        reason = reason.replace(self._key, "[OPENAI_API_KEY]") if self._key else reason
        line = "".join(filter(str.isprintable, " ".join(reason.split())))
        return DredError(f"{self.name} gave no answer, even when asked again: {line:.400}")
