"""The four roles of the natural-language actor-critic (Feng et al., 2024), and their rules.

Every answer is JSON: a `thought`, then `best_move` or `final_evaluation`. Moves count from 1.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from dred.core.narration import Narration
from dred.language.models.speaking import Message
from dred.language.students.workflows import Turn, said

MOVE, VALUE = "best_move", "final_evaluation"
WORST, BEST = -5.0, 5.0
_SCALE = (
    f"{VALUE} is 5 if the move reaches the goal, -5 if it loses the game, and otherwise -0.1 times "
    "the number of steps from where it leads to the goal."
)


class Remainder(NamedTuple):
    """The rest of an episode: its moves, and the board and the reward after each."""

    actions: list[int]
    boards: list[str]
    rewards: list[float]
    reason: str


def reply(thought: str, key: str, value: float) -> str:
    return json.dumps({"thought": thought, key: value}, ensure_ascii=False)


def read_move(story: Narration, answer: str) -> int | None:
    found = re.findall(rf"{MOVE}\W*(\d+)", answer)
    return int(found[-1]) - 1 if found and 1 <= int(found[-1][:4]) <= len(story.moves) else None


def read_value(answer: str) -> float | None:
    found = re.findall(rf"{VALUE}[\"':\s]*(-?\d+(?:\.\d+)?)", answer)
    return float(found[-1]) if found and WORST <= float(found[-1]) <= BEST else None


def read_thought(answer: str) -> str:
    """All before the evaluation, on one line and without the marks of JSON."""
    before = answer.rpartition(VALUE)[0].replace('"thought":', "")
    return " ".join(before.split()).strip(' {",')


def read(story: Narration, answer: str, key: str) -> float | None:
    return read_value(answer) if key == VALUE else read_move(story, answer)


def _asking(story: Narration, task: str, key: str, shown: str) -> list[Message]:
    moves = ", ".join(f"{number} is {move}" for number, move in enumerate(story.moves, 1))
    form = f'Answer in JSON, with "thought" and then "{key}".'
    return [said("system", f"{story.rules} Moves: {moves}. {task} {form}"), said("user", shown)]


def _situation(story: Narration, board: str, action: int) -> str:
    return f"{board}\nMove {action + 1} ({story.moves[action]})."


class Planning:
    """The policy's workflow: a plan from the board alone."""

    def ask(self, story: Narration, turns: tuple[Turn, ...], board: str) -> list[Message]:
        example = reply(f"Going {story.moves[2]} is safe, and nears the goal.", MOVE, 3)
        return _asking(story, f"Plan a route and choose a move, as in {example}.", MOVE, board)

    def parse(self, story: Narration, answer: str) -> int | None:
        return read_move(story, answer)


def ask_aggregator(
    story: Narration, board: str, action: int, remainders: Sequence[Remainder], example: bool
) -> list[Message]:
    task = f"From the games shown alone, judge the move: its chances, threats and plans. {_SCALE}"
    if example:
        task += f" For example: {reply('Two of three games were won in two steps.', VALUE, -0.2)}."
    lines = [_situation(story, board, action)]
    for number, rest in enumerate(remainders, 1):
        lines.append(f"Game {number}:")
        lines += [f"{story.moves[a]}:\n{b}" for a, b in zip(rest.actions, rest.boards, strict=True)]
        lines.append(f"Ending: {rest.reason}.")
    return _asking(story, task, VALUE, "\n".join(lines))


def ask_critic(story: Narration, board: str, action: int) -> list[Message]:
    task = f"Judge the position after the move. {_SCALE}"
    return _asking(story, task, VALUE, _situation(story, board, action))


def ask_improver(story: Narration, board: str, judgements: dict[int, str]) -> list[Message]:
    lines = [f"Move {a + 1} ({story.moves[a]}): {text}" for a, text in judgements.items()]
    task = "From the judgements shown alone, choose the best move."
    return _asking(story, task, MOVE, "\n".join([board, *lines]))


def mean_return(remainders: Sequence[Remainder], gamma: float) -> float:
    """Discounted, and held between 0 and 1."""
    returns = [sum(r * gamma**t for t, r in enumerate(rest.rewards)) for rest in remainders]
    return min(max(sum(returns) / len(returns), 0), 1)


def monte_carlo(remainders: Sequence[Remainder], gamma: float, thought: str = "") -> str:
    """The aggregator as a rule: the mean discounted return, scaled from 0 and 1 to -5 and 5."""
    won = sum(rest.reason == "goal" for rest in remainders)
    thought = thought or f"{won} of {len(remainders)} games reached the goal."
    return reply(thought, VALUE, round(WORST + (BEST - WORST) * mean_return(remainders, gamma), 2))


def best_judged(story: Narration, judgements: dict[int, str]) -> str:
    """The improver as a rule: the move of highest evaluation, or no answer if none has one."""
    values = {a: v for a, text in judgements.items() if (v := read_value(text)) is not None}
    if not values:
        return ""
    best = max(values, key=values.__getitem__)
    return reply(f"{story.moves[best]} has the best evaluation, {values[best]:g}.", MOVE, best + 1)
