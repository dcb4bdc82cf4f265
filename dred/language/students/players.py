"""Language models as policies, and whole episodes of their play."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from scipy.special import softmax

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.narration import NO_MOVE, Narrated, View
from dred.core.playing import Moment, endings, play_out
from dred.core.protocols import Domain
from dred.language.models.speaking import Answer, Sampling, Speaker
from dred.language.students.workflows import Turn, Workflow, choice_prompt
from dred.support.random import children, uniforms
from dred.support.types import Array, Stats

if TYPE_CHECKING:
    from dred.language.models.model import LanguageModel


@dataclass(frozen=True)
class Talk:
    """A row's memory: its episode so far."""

    turns: tuple[Turn, ...] = ()

    @property
    def failed(self) -> bool:
        return bool(self.turns and self.turns[-1].answer.error)


@dataclass(frozen=True)
class Player:
    """With a `workflow` the model writes its answers; without, it chooses among move tokens.

    An invalid answer spends the turn, or with `guesses` becomes a random move. `exploration` is
    the chance of a random move anyway. After an error the model is not asked again.
    """

    world: Narrated
    view: View
    speaker: Speaker
    workflow: Workflow | None
    sampling: Sampling
    guesses: bool = False
    exploration: float = 0.0
    _logits: dict[str, Array] = field(default_factory=dict)  # so it may miss later tuning

    costly = True

    def initial_memory(self, rows: int) -> Array:
        return np.full((rows, 1), Talk(), object)

    def representation(self, memory: Array) -> Array:
        return np.zeros((len(memory), 0))

    def transcript(self, memory: Array) -> list[tuple[str, str]]:
        """One row's questions and answers."""
        return [(t.asked, t.answer.error or t.answer.text) for t in memory[0].turns]

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        talks, boards = memory[:, 0].tolist(), self.world.describe(observations, self.view)
        moves, actions = self.world.narration.moves, np.full(len(talks), NO_MOVE)
        chance, guess = uniforms(children(seeds, 1), 2).T
        guess = (guess * len(moves)).astype(np.int64)
        live = [row for row, talk in enumerate(talks) if not talk.failed]
        rows = [row for row in live if chance[row] >= self.exploration]
        turns = {r: Turn(boards[r], boards[r], Answer(moves[guess[r]]), guess[r]) for r in live}
        asked = self.answer([talks[r] for r in rows], [boards[r] for r in rows], seeds[rows])
        for row, turn in (turns | dict(zip(rows, asked, strict=True))).items():
            talks[row] = Talk((*talks[row].turns, turn))
            if turn.action is not None:
                actions[row] = turn.action
            elif self.guesses and not turn.answer.error:
                actions[row] = guess[row]
        return actions, np.array(talks, object)[:, None]

    def answer(self, talks: Sequence[Talk], boards: Sequence[str], seeds: Array) -> list[Turn]:
        if not boards:
            return []
        if self.workflow is None:
            return self._choose(boards, seeds)
        story = self.world.narration
        asks = [self.workflow.ask(story, t.turns, b) for t, b in zip(talks, boards, strict=True)]
        answers = self.speaker.write(asks, self.sampling, seeds.tolist())
        return [
            Turn(board, ask[-1]["content"], answer, self.workflow.parse(story, answer.text))
            for board, ask, answer in zip(boards, asks, answers, strict=True)
        ]

    def _choose(self, boards: Sequence[str], seeds: Array) -> list[Turn]:
        model, story = cast("LanguageModel", self.speaker), self.world.narration
        options = model.options(story.moves)
        prompts = [choice_prompt(story, board) for board in boards]
        if new := [prompt for prompt in dict.fromkeys(prompts) if prompt not in self._logits]:
            self._logits.update(zip(new, model.choose(new, options), strict=True))
        logits = np.array([self._logits[prompt] for prompt in prompts])
        actions = logits.argmax(1)
        if self.sampling.temperature:
            running = softmax(logits / self.sampling.temperature, 1).cumsum(1)
            actions = (running[:, :-1] < uniforms(seeds, 1)).sum(1)
        return [
            Turn(board, prompt, Answer(story.moves[a], prompt=prompt, tokens=(options[a],)), a)
            for board, prompt, a in zip(boards, prompts, actions.tolist(), strict=True)
        ]

    def at_temperature(self, temperature: float) -> "Player":
        return replace(self, sampling=replace(self.sampling, temperature=temperature))


class Game(NamedTuple):
    """One episode. `reason` is why it ended: goal, a hazard such as hole, limit or error."""

    turns: tuple[Turn, ...]
    actions: list[int]
    rewards: list[float]
    last_board: str
    reason: str


def play_games(
    domain: Domain, player: Player, levels: Levels, seeds: Array
) -> tuple[Episodes, list[Game]]:
    games = [Game((), [], [], "", "limit") for _ in range(len(levels))]

    def watch(moment: Moment) -> None:
        step, world = moment.outcome, moment.simulator
        boards = player.world.describe(world.observe(), player.view)
        reasons = [{"time": "limit"}.get(r, r) for r in endings(domain, moment).outcome.tolist()]
        for slot, episode in enumerate(moment.episodes):
            talk, game = moment.memory[slot, 0], games[episode]
            if len(talk.turns) > len(game.turns):
                game.actions.append(int(moment.actions[slot]))
                game.rewards.append(float(step.reward[slot]))
                reason = "error" if talk.failed else reasons[slot]
                games[episode] = Game(talk.turns, game.actions, game.rewards, boards[slot], reason)

    return play_out(domain, player, levels, seeds, watch), games


def game_stats(games: Sequence[Game]) -> Stats:
    turns = [turn for game in games for turn in game.turns]
    reasons = np.array([game.reason for game in games])
    shares = {
        "env_steps": [len(game.turns) for game in games],
        "env_done": ~np.isin(reasons, ("limit", "error")),
        "lost_rate": ~np.isin(reasons, ("goal", "limit", "error")),
        "error_rate": reasons == "error",
        "invalid_rate": [turn.action is None for turn in turns],
        "cut_rate": [turn.answer.cut for turn in turns],
    }
    return {name: float(np.mean(values)) for name, values in shares.items()}
