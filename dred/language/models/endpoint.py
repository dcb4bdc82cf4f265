"""A model behind an OpenAI-compatible endpoint."""

import os
from collections.abc import Sequence

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from dred.language.models.speaking import Answer, Message, Sampling
from dred.support.errors import DredError
from dred.support.extras import need
from dred.support.threads import pool
from dred.support.types import Count, Natural, Positive

PREFIX = "endpoint:"


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Connection:
    timeout: Positive = 120.0
    retries: Natural = 2
    parallel: Count = 8


class Endpoint:
    """Its address and key come from the environment alone, so no stored file can choose them."""

    def __init__(self, name: str, connection: Connection):
        need("llm", name, "openai")
        import openai

        if not os.environ.get("OPENAI_BASE_URL"):
            raise DredError(f"{name} needs its server's address: set OPENAI_BASE_URL")
        self.name, self.parallel, self.answered = name, connection.parallel, False
        self.client = openai.OpenAI(
            api_key=os.environ.get("OPENAI_API_KEY") or "none",
            timeout=connection.timeout,
            max_retries=connection.retries,
        )

    def write(
        self, conversations: Sequence[list[Message]], sampling: Sampling, seeds: Sequence[int]
    ) -> list[Answer]:
        """A request that fails gives an answer with an error, unless none has ever succeeded."""
        answers: list[Answer] = []
        requests = [(*request, sampling) for request in zip(conversations, seeds, strict=True)]
        # A few go first, so that a wrong address or key is found out soon.
        for batch in (requests[: self.parallel], requests[self.parallel :]):
            with pool(self.parallel) as threads:
                answers += threads.map(lambda request: self._ask(*request), batch)
            self.answered |= not all(answer.error for answer in answers)
            if answers and not self.answered:
                raise DredError(
                    f"{self.name} gave no answer ({answers[0].error}): check OPENAI_BASE_URL, "
                    "OPENAI_API_KEY and the model's name"
                )
        return answers

    def _ask(self, conversation: list[Message], seed: int, sampling: Sampling) -> Answer:
        import openai

        try:
            choice = self.client.chat.completions.create(
                model=self.name.removeprefix(PREFIX),
                messages=conversation,
                temperature=sampling.temperature,
                top_p=sampling.top_p,
                max_tokens=sampling.answer_tokens,
                seed=int(seed) % 2**31,
            ).choices[0]
            return Answer(str(choice.message.content or ""), choice.finish_reason == "length")
        except openai.OpenAIError as error:  # its text may quote the key, so only its kind is kept
            return Answer("", error=type(error).__name__)
        except (AttributeError, IndexError, TypeError, ValueError):
            return Answer("", error="the reply is no chat completion")
