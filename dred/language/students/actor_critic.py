"""The natural-language actor-critic: values are written judgements, and learning is imitation."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.narration import View
from dred.core.protocols import Domain, LevelSource
from dred.language.models.endpoint import PREFIX, Connection, Endpoint
from dred.language.models.speaking import Message, Sampling, Speaker, Tuning
from dred.language.students import roles
from dred.language.students.base import Answering, LanguageStudent, load_tuner
from dred.language.students.imitation import imitate, lessons_of, verdict_prompt
from dred.language.students.players import Player, Talk, play_games
from dred.language.students.stages import FILES, Episode, Example, Stages, Target
from dred.language.students.workflows import said
from dred.support.errors import DredError
from dred.support.random import draw_seeds, named_seed
from dred.support.types import Count, Fraction, Natural, NonNegative, State, Stats

if TYPE_CHECKING:
    from dred.language.models.tuner import Tuner

MONTE_CARLO, BEST_JUDGED = "monte_carlo", "best_judged"
_VERDICTS = ("bad", "good")


class LanguageActorCritic(LanguageStudent):
    """An update is one iteration. `conf/student/language_actor_critic.yaml` explains the settings.

    With the rules `monte_carlo` and `best_judged` for aggregator and improver, this is Monte Carlo
    policy iteration on a language-model critic and policy, and not the full method.
    """

    stages = tuple(FILES)

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        model: str,
        critic: str | None,
        aggregator: str,
        improver: str,
        view: View,
        answer: Answering,
        num_rollouts: Count,
        n_mc_trajs: Count,
        history: Count,
        num_policy_sample: Natural,
        max_use_action: Count,
        mask_temperature: NonNegative,
        exploration: Fraction,
        gamma: Fraction,
        example: bool,
        epochs: Count,
        batch_size: Count,
        sampling: Sampling,
        judging: Sampling,
        tuning: Tuning,
        connection: Connection,
        threads: Count = 1,
        device: str = "cpu",
    ):
        super().__init__(domain, rng, view, sampling, roles.Planning())
        self.seed, self.story = int(draw_seeds(rng, 1)[0]), self.world.narration
        self.speaker = self.actor = load_tuner(model, tuning, answer, threads, device, self.seed)
        self._warn_of_unused(answer, usual_top_p=0.95)
        self._loading = (tuning, threads, device, connection)
        self.names = {"critic": critic or model, "aggregator": aggregator, "improver": improver}
        self.num_rollouts, self.n_mc_trajs, self.history = num_rollouts, n_mc_trajs, history
        self.num_policy_sample, self.max_use_action = num_policy_sample, max_use_action
        self.mask_temperature, self.exploration = mask_temperature, exploration
        self.gamma, self.example, self.judging = gamma, example, judging
        self.epochs, self.batch_size = epochs, batch_size
        self.lessons: list[list[Example]] = []
        self.episodes: list[Episode] = []
        self._adviser = cache(self._load_adviser)  # one model may have both roles

    @cached_property
    def critic(self) -> "Tuner":
        """Loaded when first needed, as are aggregator and improver: testing needs none of them."""
        tuning, threads, device, _ = self._loading
        answer: Answering = "choice" if self.actor.chooses else "reasoning"
        return load_tuner(self.names["critic"], tuning, answer, threads, device, self.seed + 1)

    def _load_adviser(self, name: str) -> Speaker:
        tuning, threads, device, connection = self._loading
        if name.startswith(PREFIX):
            return Endpoint(name, connection)
        plain = Tuning(dtype=tuning.dtype, micro_batch=tuning.micro_batch)
        return load_tuner(name, plain, "reasoning", threads, device)

    def _rng(self, stage: str) -> np.random.Generator:
        """Each stage has its own, so that reading one from its file changes no other."""
        return np.random.default_rng(named_seed(self.seed, self.iteration, stage))

    def policy(self, greedy: bool = False) -> Player:
        return replace(super().policy(greedy), guesses=True)

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        self.iteration += 1
        self._files = Stages(self.folder, self.iteration, self.until)
        levels = source(self.num_rollouts)
        self.episodes = self._files.rows("collect", Episode, lambda: self._play(levels))
        for played in self.episodes:
            lengths = {len(played.state) - 1, len(played.action), len(played.reward)}
            if len(lengths) > 1 or max(played.action, default=0) >= len(self.story.moves):
                raise DredError("an episode of replay_buffer.jsonl has odd lists or a wrong move")
        rows = [
            (e.level_id, sum(e.reward), len(e.action), e.reason == "goal") for e in self.episodes
        ]
        if not rows:
            raise DredError("replay_buffer.jsonl is empty: delete it")
        ids, returns, steps, solved = map(np.array, zip(*rows, strict=True))
        return Episodes(ids, returns, steps, solved, steps=int(steps.sum()))

    def _play(self, levels: Levels) -> list[Episode]:
        """The first iteration plays at random."""
        player = replace(self.policy(), exploration=self.exploration if self.iteration > 1 else 1.0)
        seeds = draw_seeds(self._rng("collect"), len(levels))
        episodes = []
        for level, game in zip(
            levels.ids, play_games(self.domain, player, levels, seeds)[1], strict=True
        ):
            moved = len(game.turns) - (game.reason == "error")
            episodes.append(
                Episode(
                    level_id=level,
                    state=[*(turn.board for turn in game.turns[:moved]), game.last_board],
                    action=game.actions[:moved],
                    reward=game.rewards[:moved],
                    reason=game.reason,
                    invalid=sum(turn.action is None for turn in game.turns),
                )
            )
        return episodes

    def update(self, progress: float) -> Stats:
        stages = self._files
        judged = stages.rows("estimate", Target, self._estimate)
        fresh = stages.rows("format", Example, lambda: self._critic_lessons(judged))
        self.lessons = [*self.lessons, fresh][-self.history :]
        merged = stages.rows("merge", Example, self._merge)
        critic = stages.tuning(
            "tune_critic", self.critic, lambda: self._tune(self.critic, merged, _VERDICTS)
        )
        improved = stages.rows("improve", Target, self._improve)
        taught = stages.rows(
            "format_policy", Example, lambda: lessons_of(improved, self.story, self.actor)
        )
        actor = self._tune(self.actor, taught, self.story.moves)
        reasons = Counter(played.reason for played in self.episodes)
        undecided = reasons["limit"] + reasons["error"]
        return {
            "wins": reasons["goal"],
            "losses": len(self.episodes) - reasons["goal"] - undecided,
            "invalid_answers": sum(played.invalid for played in self.episodes),
            "invalid_judgements": sum(not target.valid for target in judged),
            "invalid_improvements": sum(not target.valid for target in improved),
            "critic_lessons": len(merged),
            "policy_lessons": len(taught),
            "value_loss": critic["loss"],
            "policy_loss": actor["loss"],
        }

    def _ask(self, speaker: Speaker, asks: Sequence[list[Message]], key: str) -> list[str]:
        """A local model that leaves the field out is given its own text back, up to that field."""
        seeds = draw_seeds(self._rng(key), len(asks)).tolist()
        texts = [answer.text for answer in speaker.write(asks, self.judging, seeds)]
        rows = [
            row
            for row, text in enumerate(texts)
            if text and roles.read(self.story, text, key) is None
        ]
        if rows and not isinstance(speaker, Endpoint):
            openings = [roles.reply(texts[row], key, 0).removesuffix(" 0}") for row in rows]
            again = [[*asks[r], said("assistant", o)] for r, o in zip(rows, openings, strict=True)]
            ends = speaker.write(again, replace(self.judging, answer_tokens=6), seeds[: len(rows)])
            for row, opening, end in zip(rows, openings, ends, strict=True):
                texts[row] = f"{opening}{end.text.partition('}')[0].partition(',')[0].rstrip()}}}"
        return texts

    def _estimate(self) -> list[Target]:
        remainders: dict[tuple[str, int], list[roles.Remainder]] = defaultdict(list)
        for e in self.episodes:
            for t, action in enumerate(e.action):
                rest = roles.Remainder(e.action[t:], e.state[t + 1 :], e.reward[t:], e.reason)
                remainders[e.state[t], action].append(rest)
        rng, size = self._rng("estimate"), self.n_mc_trajs
        chunks = [
            (board, action, [group[k] for k in rows])
            for (board, action), group in remainders.items()
            for rows in np.split(rng.permutation(len(group)), range(size, len(group), size))
        ]
        asks = [roles.ask_aggregator(self.story, *chunk, self.example) for chunk in chunks]
        if self.names["aggregator"] == MONTE_CARLO:
            texts = self._judge_by_rule([(board, group) for board, _, group in chunks])
        else:
            texts = self._ask(self._adviser(self.names["aggregator"]), asks, roles.VALUE)
        return [
            Target(
                state=board,
                action=action,
                conversation=[*ask, said("assistant", text)],
                valid=roles.read_value(text) is not None,
            )
            for (board, action, _), ask, text in zip(chunks, asks, texts, strict=True)
        ]

    def _judge_by_rule(self, chunks: list[tuple[str, list[roles.Remainder]]]) -> list[str]:
        return [roles.monte_carlo(group, self.gamma) for _, group in chunks]

    def _critic_lessons(self, judged: list[Target]) -> list[Example]:
        return lessons_of(judged, self.story, self.critic)

    def _merge(self) -> list[Example]:
        every = [lesson for lessons in self.lessons for lesson in lessons]
        return [every[row] for row in self._rng("merge").permutation(len(every))]

    def _tune(self, model: "Tuner", lessons: list[Example], words: Sequence[str]) -> Stats:
        return imitate(model, lessons, words, self.epochs, self.batch_size, self._rng(words[0]))

    def _mask(self, boards: list[str]) -> list[list[int]]:
        """The policy's commonest moves on each board; all moves if it names none."""
        count, player = self.num_policy_sample, self.policy().at_temperature(self.mask_temperature)
        asked = [board for board in boards for _ in range(count)]
        seeds = draw_seeds(self._rng("mask"), len(asked))
        turns = player.answer([Talk()] * len(asked), asked, seeds)
        named = (
            Counter(t.action for t in turns[k * count : (k + 1) * count] if t.action is not None)
            for k in range(len(boards))
        )
        every = list(range(len(self.story.moves)))
        return [[a for a, _ in moves.most_common(self.max_use_action)] or every for moves in named]

    def _criticise(self, pairs: list[tuple[str, int]]) -> list[str]:
        if not self.critic.chooses:
            asks = [roles.ask_critic(self.story, *pair) for pair in pairs]
            return self._ask(self.critic, asks, roles.VALUE)
        prompts = [verdict_prompt(self.story, *pair) for pair in pairs]
        good = softmax(self.critic.choose(prompts, self.critic.options(_VERDICTS)), 1)[:, 1]
        values = (roles.WORST + (roles.BEST - roles.WORST) * good).round(3).tolist()
        return [roles.reply("", roles.VALUE, value) for value in values]

    def _improve(self) -> list[Target]:
        boards = list(dict.fromkeys(board for e in self.episodes for board in e.state[:-1]))
        pairs = [(b, a) for b, kept in zip(boards, self._mask(boards), strict=True) for a in kept]
        judgements: dict[str, dict[int, str]] = defaultdict(dict)
        for (board, action), text in zip(pairs, self._criticise(pairs), strict=True):
            judgements[board][action] = text
        return self._choose(judgements)

    def _choose(self, judgements: dict[str, dict[int, str]]) -> list[Target]:
        """The improver's answers, from the judgements of each board's moves."""
        boards = list(judgements)
        asks = [roles.ask_improver(self.story, board, judgements[board]) for board in boards]
        if self.names["improver"] == BEST_JUDGED:
            texts = [roles.best_judged(self.story, judgements[board]) for board in boards]
        else:
            texts = self._ask(self._adviser(self.names["improver"]), asks, roles.MOVE)
        return [
            Target(
                state=board,
                conversation=[*ask, said("assistant", text)],
                valid=roles.read_move(self.story, text) is not None,
            )
            for board, ask, text in zip(boards, asks, texts, strict=True)
        ]

    def weights(self) -> State:
        return self.actor.weights()

    def load_weights(self, weights: State) -> None:
        self.actor.load(self.actor.check(weights))

    def state_dict(self) -> State:
        return super().state_dict() | {
            "actor": self.actor.state_dict(),
            "critic": self.critic.state_dict(),
            "lessons": [[lesson.model_dump_json() for lesson in each] for each in self.lessons],
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.actor.load_state_dict(state["actor"])
        self.critic.load_state_dict(state["critic"])
        self.lessons = [list(map(Example.model_validate_json, each)) for each in state["lessons"]]
