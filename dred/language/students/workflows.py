"""How a model is asked for a move, and how its answer is read."""

import re
from typing import NamedTuple, Protocol

from dred.core.narration import Narration
from dred.language.models.speaking import Answer, Message
from dred.support.types import Natural


class Turn(NamedTuple):
    """`action` is None where the answer named no move."""

    board: str
    asked: str
    answer: Answer
    action: int | None


class Workflow(Protocol):
    def ask(self, story: Narration, turns: tuple[Turn, ...], board: str) -> list[Message]:
        """The conversation that asks for the next move, given the episode's turns so far."""

    def parse(self, story: Narration, answer: str) -> int | None: ...


def said(role: str, content: str) -> Message:
    return {"role": role, "content": content}


def choice_prompt(story: Narration, board: str) -> str:
    """The text whose next token is a move."""
    return f"{story.brief}\n{board}\nMove:"


class Reasoning:
    """One conversation an episode, of which the last `remembered` turns are shown."""

    def __init__(self, remembered: Natural = 10):
        self.remembered = remembered

    def ask(self, story: Narration, turns: tuple[Turn, ...], board: str) -> list[Message]:
        form = (
            f"Think briefly, then give one of {', '.join(story.moves)} between triple backticks, "
            f"as in ```{story.moves[0]}```."
        )
        lines = [f"Turn {len(turns) + 1}.", board]
        if turns and turns[-1].board == board:
            lines.append(f"Nothing changed: your last answer was no move, or a blocked one. {form}")
        left = f" Turns left: {story.turns - len(turns)}." if story.turns else ""
        lines.append(f"What is your move?{left}")
        earlier = [
            message
            for turn in turns[max(0, len(turns) - self.remembered) :]
            for message in (said("user", turn.asked), said("assistant", turn.answer.text))
        ]
        system = said("system", f"{story.rules} Take a short route. {form}")
        return [system, *earlier, said("user", "\n".join(lines))]

    def parse(self, story: Narration, answer: str) -> int | None:
        move = "".join(re.findall(r"```(.*?)```", answer, re.DOTALL)[-1:]).strip().lower()
        return story.moves.index(move) if move in story.moves else None
