"""From an adviser's answers to lessons, and tuning a model on those."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dred.core.narration import Narration
from dred.language.models.losses import Objective, Sample
from dred.language.students import roles
from dred.language.students.stages import Example, Target
from dred.language.students.workflows import choice_prompt
from dred.support.errors import DredError
from dred.support.types import Stats

if TYPE_CHECKING:
    from dred.language.models.tuner import Tuner


def verdict_prompt(story: Narration, board: str, action: int) -> str:
    """The policy's prompt but for its last token, so that the two share all before it."""
    return f"{choice_prompt(story, board).removesuffix(':')} {story.moves[action]}"


def lessons_of(targets: list[Target], story: Narration, model: "Tuner") -> list[Example]:
    """Valid answers, to be given from the board alone, or from the board and the move."""
    lessons = []
    for target in targets:
        board, action, text = target.state, target.action, target.conversation[-1]["content"]
        found = roles.read(story, text, roles.MOVE if action is None else roles.VALUE)
        if found is None:
            continue
        if not model.chooses and action is None:
            prompt, shares = model.render(roles.Planning().ask(story, (), board)), list[float]()
        elif not model.chooses and action is not None:
            prompt, shares = model.render(roles.ask_critic(story, board, action)), []
        elif action is None:
            prompt = choice_prompt(story, board)
            shares = [float(move == found) for move in range(len(story.moves))]
        else:
            good = (found - roles.WORST) / (roles.BEST - roles.WORST)
            prompt, shares = verdict_prompt(story, board, action), [1 - good, good]
        lessons.append(Example(prompt=prompt, answer=text, shares=shares))
    return lessons


def imitate(
    model: "Tuner",
    lessons: list[Example],
    words: Sequence[str],
    epochs: int,
    batch_size: int,
    rng: np.random.Generator,
) -> Stats:
    """Choices at one prompt make one example, of their mean shares."""
    if any(lesson.shares for lesson in lessons):
        options, shares = model.options(words), defaultdict[str, list[list[float]]](list)
        for lesson in lessons:
            shares[lesson.prompt].append(lesson.shares)
        examples = [
            [
                Sample(prompt, (o,), options, s)
                for o, s in zip(options, np.mean(rows, 0), strict=True)
            ]
            for prompt, rows in shares.items()
        ]
    else:
        end = model.tokenizer.eos_token or ""
        examples = [[Sample(x.prompt, model.tokens(x.answer + end))] for x in lessons]
    losses = []
    for _ in range(epochs if examples else 0):
        order = rng.permutation(len(examples))
        for rows in np.array_split(order, -(-len(order) // batch_size)):
            stats = model.step([s for row in rows for s in examples[row]], Objective())
            if not math.isfinite(stats["grad_norm"]):
                raise DredError("the gradient is not finite: try a lower student.tuning.lr")
            losses.append(stats["loss"])
    return {"loss": float(np.mean(losses)) if losses else math.nan}
