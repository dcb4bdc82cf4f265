"""The actor-critic for small models, with a sentence as all that passes from critic to policy."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from dred.core.episodes import Episodes
from dred.core.protocols import LevelSource
from dred.language.models.endpoint import PREFIX
from dred.language.models.speaking import Tuning
from dred.language.students import roles
from dred.language.students.actor_critic import BEST_JUDGED, LanguageActorCritic
from dred.language.students.base import load_tuner
from dred.language.students.imitation import verdict_prompt
from dred.language.students.stages import Example, Target
from dred.language.students.workflows import said
from dred.support.errors import DredError
from dred.support.random import draw_seeds

if TYPE_CHECKING:
    from dred.language.models.tuner import Tuner

_REVIEW = "A review of a move in a game.\nReview: {}\nSentiment:"
_SENTIMENTS = ("negative", "positive")


def sentence(board: str, remainders: Sequence[roles.Remainder], gains: bool) -> str:
    """What came of a move in these episodes. It `gains` if they beat the board's mean return."""
    if all(len(r.actions) == 1 and r.reason not in ("goal", "limit", "error") for r in remainders):
        return "Terrible: it loses at once."
    if all(r.boards[0] == board and r.rewards[0] <= 0 for r in remainders):
        return "Useless: it changes nothing."
    return "Good: it often wins." if gains else "Poor: it seldom wins."


class VerbalActorCritic(LanguageActorCritic):
    """The critic learns to write the aggregator's thought, without its number.

    The improver is a model that is not tuned. It reads each of the critic's sentences alone, and
    the policy learns the moves whose sentences it finds most positive.
    """

    # Configs are checked against the constructor's signature.
    @wraps(LanguageActorCritic.__init__)  # type: ignore[misc]
    def __init__(self, *args: Any, **settings: Any):
        super().__init__(*args, **settings)
        name = self.names["improver"]
        if not self.actor.chooses or name == BEST_JUDGED or name.startswith(PREFIX):
            raise DredError(
                "student=verbal_actor_critic needs student.answer=choice, and a hub name or a "
                "folder as student.improver"
            )

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        _ = self.reader  # a name that does not load should fail before the work, not after
        return super().collect(source, signals)

    @cached_property
    def reader(self) -> "Tuner":
        tuning, threads, device, _ = self._loading
        plain = Tuning(dtype=tuning.dtype)
        return load_tuner(self.names["improver"], plain, "choice", threads, device)

    def _judge_by_rule(self, chunks: list[tuple[str, list[roles.Remainder]]]) -> list[str]:
        every = defaultdict[str, list[roles.Remainder]](list)
        for board, group in chunks:
            every[board] += group
        usual = {board: roles.mean_return(group, self.gamma) for board, group in every.items()}
        texts = []
        for board, group in chunks:
            gains = roles.mean_return(group, self.gamma) > usual[board]
            texts.append(roles.monte_carlo(group, self.gamma, sentence(board, group, gains)))
        return texts

    def _critic_lessons(self, judged: list[Target]) -> list[Example]:
        return [
            Example(
                prompt=verdict_prompt(self.story, target.state, target.action), answer=f" {text}"
            )
            for target in judged
            if target.valid
            and target.action is not None
            and (text := roles.read_thought(target.conversation[-1]["content"]))
        ]

    def _criticise(self, pairs: list[tuple[str, int]]) -> list[str]:
        prompts = [verdict_prompt(self.story, *pair) for pair in pairs]
        seeds = draw_seeds(self._rng(roles.VALUE), len(pairs)).tolist()
        return [each.text.strip() for each in self.critic.complete(prompts, self.judging, seeds)]

    def _choose(self, judgements: dict[str, dict[int, str]]) -> list[Target]:
        """Moves that are judged alike each get a target, so the policy learns to share them."""
        texts = sorted({text for moves in judgements.values() for text in moves.values()})
        reviews = [_REVIEW.format(text) for text in texts]
        logits = self.reader.choose(reviews, self.reader.options(_SENTIMENTS))
        praise = dict(zip(texts, np.diff(logits)[:, 0], strict=True))
        targets = []
        for board, moves in judgements.items():
            read = said("user", "\n".join(f"{self.story.moves[a]}: {t}" for a, t in moves.items()))
            best = max(moves.values(), key=praise.__getitem__)
            for action in (action for action, text in moves.items() if text == best):
                answer = said("assistant", roles.reply(best, roles.MOVE, action + 1))
                targets.append(Target(state=board, conversation=[read, answer], valid=True))
        return targets
