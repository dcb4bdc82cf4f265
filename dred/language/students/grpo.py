"""Multi-step GRPO: a model is tuned on whole episodes, by their outcome alone."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from annotated_types import Ge

from dred.core.episodes import Episodes
from dred.core.narration import View
from dred.core.protocols import Domain, LevelSource
from dred.language.models.losses import Objective, Sample, group_advantages
from dred.language.models.speaking import Sampling, Tuning
from dred.language.students.base import Answering, LanguageStudent, load_tuner
from dred.language.students.players import game_stats
from dred.language.students.workflows import Workflow
from dred.support.errors import DredError
from dred.support.random import draw_seeds
from dred.support.types import Count, NonNegative, Positive, State, Stats

_WEAR = 0.1  # of a sample's priority, at each use
_STEPS_QUEUED = 8


@dataclass
class Queued:
    sample: Sample
    priority: float


class GRPOStudent(LanguageStudent):
    """An update plays `group_size` episodes on each of `groups` levels, and takes `steps` steps.

    Each turn is a sample with its episode's advantage, or with `per_turn` that over its turns. A
    step learns from all of the update's samples. With `samples_per_step` they queue instead: the
    newest come first, and a use costs a tenth of an update's age. With `anneal_entropy` the
    entropy's weight falls in a line to 0 over the run.

    The loss is PPO's clipped one, capped at three times a negative advantage, plus `kl_weight`
    times the divergence from the untuned model, less `entropy_weight` times the entropy.
    """

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        model: str,
        view: View,
        answer: Answering,
        groups: Count,
        group_size: Annotated[int, Ge(2)],
        sampling: Sampling,
        tuning: Tuning,
        steps: Count = 1,
        samples_per_step: Count | None = None,
        clip: Positive = 0.2,
        kl_weight: NonNegative = 0.0,
        entropy_weight: NonNegative = 0.0,
        per_turn: bool = False,
        workflow: Workflow | None = None,
        threads: Count = 1,
        device: str = "cpu",
        anneal_entropy: bool = False,
    ):
        super().__init__(domain, rng, view, sampling, workflow)
        if not sampling.temperature:
            raise DredError("student.sampling.temperature=0 makes a group's episodes all alike")
        form, seed = "reasoning" if workflow else answer, int(draw_seeds(rng, 1)[0])
        self.speaker = self.model = load_tuner(model, tuning, form, threads, device, seed)
        self._warn_of_unused(answer)
        self.groups, self.group_size, self.per_turn = groups, group_size, per_turn
        self.steps, self.samples_per_step = steps, samples_per_step
        self.objective = Objective(clip, kl_weight, entropy_weight, sampling.temperature)
        self.anneal_entropy = anneal_entropy
        self.queue: list[Queued] = []

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        episodes = self.play(source(self.groups).repeat(self.group_size))
        return replace(episodes, firsts=np.arange(len(episodes)) % self.group_size == 0)

    def samples(self) -> tuple[list[Sample], float]:
        """Those of the last games, and the share of groups whose returns did not vary.

        Such a group is dropped, unless there is an entropy bonus: a policy that always fails in
        the same way needs that bonus most.
        """
        returns = np.array([sum(game.rewards) for game in self.games]).reshape(self.groups, -1)
        advantages, varied = group_advantages(returns)
        advantages[~varied] = 0
        options = self.model.options(self.world.narration.moves) if self.model.chooses else ()
        samples = []
        kept = varied | (self.objective.entropy_weight > 0)
        for row in np.flatnonzero(kept.repeat(self.group_size)):
            turns = self.games[row].turns
            weight = float(advantages.flat[row]) / (len(turns) if self.per_turn else 1)
            answers = (turn.answer for turn in turns if turn.answer.tokens)
            samples += [Sample(a.prompt, a.tokens, options, weight) for a in answers]
        return samples, float(1 - varied.mean())

    def update(self, progress: float) -> Stats:
        samples, flat = self.samples()
        stats = game_stats(self.games) | {"flat_groups": flat, "samples": len(samples)}
        temperature = self.objective.temperature
        if self.steps > 1 or self.samples_per_step:  # else the policy that drew them is tuned
            found = self.model.log_probs(samples, temperature)
            samples = [s._replace(old=old) for s, old in zip(samples, found, strict=True)]
        if self.objective.kl_weight:
            found = self.model.log_probs(samples, temperature, untuned=True)
            samples = [s._replace(reference=first) for s, first in zip(samples, found, strict=True)]
        self.queue += [
            Queued(samples[k], self.iteration) for k in self.rng.permutation(len(samples))
        ]
        bonus = self.objective.entropy_weight * (1 - progress * self.anneal_entropy)
        objective = replace(self.objective, entropy_weight=bonus)
        for _ in range(self.steps if self.queue else 0):
            self.queue.sort(key=lambda queued: -queued.priority)
            batch = self.queue[: self.samples_per_step]
            stats |= self.model.step([queued.sample for queued in batch], objective)
            if not math.isfinite(stats["grad_norm"]):
                raise DredError("the gradient is not finite: try a lower student.tuning.lr")
            for queued in batch:
                queued.priority -= _WEAR
        del self.queue[_STEPS_QUEUED * (self.samples_per_step or 0) :]
        return stats

    def weights(self) -> State:
        return self.model.weights()

    def load_weights(self, weights: State) -> None:
        self.model.load(self.model.check(weights))

    def state_dict(self) -> State:
        queue = [[queued.priority, *queued.sample] for queued in self.queue]
        return super().state_dict() | {"model": self.model.state_dict(), "queue": queue}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.model.load_state_dict(state["model"])
        self.queue = [
            Queued(Sample(*(tuple(p) if isinstance(p, list) else p for p in parts)), priority)  # type: ignore[arg-type]
            for priority, *parts in state["queue"]
        ]
