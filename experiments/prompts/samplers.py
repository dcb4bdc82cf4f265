"""The rivals of `frontier`: Thompson sampling for each prompt, RLVE's rule and DAPO's refilling."""

from typing import Any

import numpy as np
import torch
import trl
from trl.trainer.utils import pad

from dred.core.episodes import Episodes
from dred.core.levels import IdIndex, Levels
from dred.core.protocols import Lesson
from dred.support.types import Array, State, Stats


class Thompson:
    """After MoPPS (Qu et al. 2025): the prompts whose own Beta draws nearest to a half."""

    needs: frozenset[str] = frozenset()

    def __init__(self, context: Any, discount: float = 0.7):
        self.levels, self.rng, self.discount = context.train_levels, context.rng(), discount
        self.index = IdIndex(self.levels.ids)
        self.counts = np.zeros((2, len(self.levels)))  # of successes and of failures

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self.levels[np.argsort(np.abs(self.rng.beta(*self.counts + 1) - 0.5))[:n]]

    def tell(self, episodes: Episodes) -> Stats:
        rows = self.index.find(episodes.level_ids)
        self.counts[:, np.unique(rows)] *= self.discount
        np.add.at(self.counts, (1 - episodes.solved, rows), 1)
        return {}

    def distribution(self) -> tuple[Levels, Array]:
        """Its chances have no closed form, and the trainer only counts the levels."""
        return self.levels, np.full(len(self.levels), np.nan)

    def state_dict(self) -> State:
        return {"counts": self.counts.copy(), "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        self.counts, self.rng.bit_generator.state = state["counts"], state["rng"]


class RLVE:
    """RLVE (Zeng et al. 2025): a generator is drawn uniformly, then one of its last four rungs.

    It gains a rung when `promote_at` of at least 64 rollouts on its highest were right. The levels
    are its rungs: each `task`'s lie together, with the easiest first.
    """

    needs: frozenset[str] = frozenset()
    WINDOW, ROLLOUTS = 4, 64

    def __init__(self, context: Any, promote_at: float = 0.9):
        self.levels, self.rng, self.promote_at = context.train_levels, context.rng(), promote_at
        tasks = context.level_features(self.levels)["task"]
        _, self.lowest, rungs = np.unique(tasks, return_index=True, return_counts=True)
        self.highest, self.last = self.lowest.copy(), self.lowest + rungs - 1
        self.played, self.solved = np.zeros((2, len(rungs)))

    def ask(self, progress: float) -> Lesson:
        return Lesson()

    def draw(self, n: int) -> Levels:
        return self.levels[self.rng.choice(len(self.levels), n, p=self.distribution()[1])]

    def tell(self, episodes: Episodes) -> Stats:
        counted = episodes.level_ids[:, None] == self.levels.ids[self.highest]
        self.played += counted.sum(0)
        self.solved += counted[episodes.solved].sum(0)
        is_due = self.played >= self.ROLLOUTS
        rises = is_due & (self.solved >= self.promote_at * self.played)
        self.highest = np.minimum(self.highest + rises, self.last)
        self.played[is_due] = self.solved[is_due] = 0
        return {}

    def distribution(self) -> tuple[Levels, Array]:
        chances = np.zeros(len(self.levels))
        for lowest, highest in zip(self.lowest, self.highest, strict=True):
            first = max(lowest, highest + 1 - self.WINDOW)
            chances[first : highest + 1] = 1 / (highest + 1 - first)
        return self.levels, chances / chances.sum()

    def state_dict(self) -> State:
        counts = {name: getattr(self, name).copy() for name in ("highest", "played", "solved")}
        return counts | {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        self.highest, self.played, self.solved = state["highest"], state["played"], state["solved"]
        self.rng.bit_generator.state = state["rng"]


class RefillingTrainer(trl.GRPOTrainer):  # type: ignore[misc]
    """DAPO (Yu et al. 2025): drop flat groups, and roll out more prompts until the batch is full.

    Groups beyond a full batch are learned from too, where the paper throws them away.
    """

    MOST_ROUNDS = 10

    def _generate_and_score_completions(self, inputs: list[Any]) -> dict[str, Any]:
        size, kept = self.num_generations, []
        for _ in range(self.MOST_ROUNDS):
            scored = super()._generate_and_score_completions(inputs)
            varies = scored["advantages"].view(-1, size).any(1).repeat_interleave(size)
            kept += [
                {name: values[row] for name, values in scored.items() if values.ndim}
                for row in varies.nonzero()[:, 0]
            ]
            if len(kept) >= len(inputs):
                break
            more = torch.randperm(len(self.train_dataset))[: len(inputs) // size]
            inputs = self.train_dataset.__getitems__(more.repeat_interleave(size).tolist())
        if not kept:
            return scored
        batch = {"advantages": torch.stack([row["advantages"] for row in kept])}
        for part, side in (("prompt", "left"), ("completion", "right")):
            for name, blank in (
                (f"{part}_ids", self.processing_class.pad_token_id),
                (f"{part}_mask", 0),
            ):
                batch[name] = pad([row[name] for row in kept], blank, side)
        return batch | {"num_items_in_batch": batch["completion_mask"].sum()}
