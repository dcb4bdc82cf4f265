"""What local models and endpoints have in common. Importing it needs no extra."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, Protocol

from annotated_types import Gt, Le
from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from dred.support.types import Count, Natural, NonNegative, Positive

Message = dict[str, str]
"""A `role` and its `content`. A last message of the assistant's is an opening to go on from."""


def without_system_role(conversation: list[Message]) -> list[Message]:
    """The same conversation, with its system message at the start of the one that follows."""
    if len(conversation) < 2 or conversation[0]["role"] != "system":
        return conversation
    system, first, *rest = conversation
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Sampling:
    """A temperature of 0 takes the likeliest token, and a `top_k` of 0 allows all."""

    temperature: NonNegative = 1.0
    answer_tokens: Count = 256
    context_tokens: Count = 25_600
    top_k: Natural = 0
    top_p: Annotated[float, Gt(0), Le(1)] = 1.0


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Tuning:
    """`last_token` is LoRA from a prompt's last token on, for a model that chooses among tokens.

    `micro_batch` prompts go through the model at once, and their gradients add up. Tuned weights
    are float32 whatever the `dtype` of the computation, as bfloat16 would round small steps away.
    """

    kind: Literal["auto", "full", "lora", "last_token"] = "auto"
    lr: Positive = 3e-4
    rank: Count = 8
    alpha: Positive = 16
    max_grad_norm: Positive = 1.0
    micro_batch: Count | None = None
    dtype: Literal["float32", "bfloat16"] = "float32"


class Answer(NamedTuple):
    """`cut` is true if it ran into the limit of tokens. A local model fills in the last three."""

    text: str
    cut: bool = False
    error: str = ""
    prompt: str = ""
    tokens: tuple[int, ...] = ()


class Speaker(Protocol):
    @property
    def chooses(self) -> bool:
        """Whether it picks among the moves' tokens, where others write."""

    def write(
        self, conversations: Sequence[list[Message]], sampling: Sampling, seeds: Sequence[int]
    ) -> list[Answer]: ...
