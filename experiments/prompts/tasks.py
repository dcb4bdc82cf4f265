"""Sums, products and words to spell backward, as `reasoning-gym` writes and judges them."""

import re
import zlib
from functools import cache
from typing import Any

import reasoning_gym

Row = dict[str, Any]
MIXED = {
    "chain_sum": {"min_terms": 2, "max_terms": 2, "min_digits": 2, "max_digits": 4},
    "products": {"min_digits": 2, "max_digits": 3},
    "spell_backward": {"min_word_len": 3, "max_word_len": 8},
}
_PARTS = ("test", "validation", *["train"] * 4)


@cache
def generator(kind: str, seed: int = 0, **settings: int) -> Any:
    return reasoning_gym.create_dataset(kind, seed=seed, size=10**7, **settings)


def part_of(entry: Row) -> str:
    """A question's hash decides, so no two parts share one."""
    return _PARTS[zlib.crc32(entry["question"].encode()) % len(_PARTS)]


def row(kind: str, entry: Row) -> Row:
    return {"prompt": entry["question"], "answer": entry["answer"], "task": kind}


def rows(part: str, count: int, seed: int = 0) -> list[Row]:
    """As many of each kind."""
    found: list[Row] = []
    for number, kind in enumerate(MIXED, 1):
        for entry in generator(kind, seed * 10**7, **MIXED[kind]):
            if len(found) >= count * number // len(MIXED):
                break
            if part_of(entry) == part:
                found.append(row(kind, entry))
    return found


def correct(completions: list[str], answer: list[str], task: list[str], **_: Any) -> list[float]:
    """1 where the task's verifier gives full marks to the first word or number, and else 0."""
    said = [re.split(r"[\s.,]", text.strip())[0] for text in completions]
    return [
        float(generator(kind).score_answer(text, {"answer": right}) == 1)
        for text, right, kind in zip(said, answer, task, strict=True)
    ]
