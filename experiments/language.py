"""Language students on lakes of size 2 to 5, beside players that need no model.

python -m experiments.language runs/language docs/results/language.csv words:uniform:0 ...

A run is `setting:method:seed`. Runs of one call share the frozen model's work on the prompts, so
the first is the dearest.
"""

import argparse
import re
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import dred
from dred.domains.frozen_lake.maps import GOAL
from dred.domains.frozen_lake.narration import describe
from dred.domains.frozen_lake.simulator import ACTIONS, MOVES
from dred.evaluation.agents import RandomPolicy
from dred.language.students.players import Player
from dred.language.students.verbal import VerbalActorCritic
from dred.support.random import uniforms
from dred.support.types import Array
from experiments.rows import add_row

CONSTANT = "student.anneal_entropy=false"
VERBAL = ["student=verbal_actor_critic", "held_out_first=false"]
SETTINGS = {
    "words": ["student=grpo"],
    "words_long": [
        *("student=grpo", "updates=100", "student.groups=32", "student.group_size=8"),
        "student.entropy_weight=0.15",
    ],
    "words_short": ["student=grpo", "updates=30", "student.steps=1", CONSTANT],
    "coordinates": [
        *("student=grpo", "student.view=coordinates", "updates=70", "student.steps=3"),
        *("student.entropy_weight=0.05", "student.tuning.dtype=bfloat16", CONSTANT),
    ],
    "actor_critic": ["student=language_actor_critic", "held_out_first=false"],
    "verbal": VERBAL,
    "verbal_shuffled": VERBAL,
    "untrained_words": ["student=prompting"],
    "untrained_coordinates": ["student=prompting", "student.view=coordinates"],
}
# Fewer updates for the teachers that also play episodes to score levels.
UPDATES = {"sfl": 24, "vae_dred": 21}
EPISODES = 8


def head_for_the_goal(observations: Array) -> Array:
    """Along the axis on which the goal is farther, whatever lies in between."""
    side = int((observations.shape[1] - 1) ** 0.5)
    goal = np.stack(np.divmod((observations[:, :-1] == GOAL).argmax(1), side), 1) - side // 2
    return (goal @ np.array(MOVES).T).argmax(1)


def safe_moves(prompt: str) -> list[str]:
    """The safe moves towards the goal that a `words` prompt names; failing those, all safe ones."""
    _, safe, goal = (part.split() for part in re.findall(r": ([a-z ]+)\.", prompt))
    return [move for move in safe if move in goal] or safe


class SafeMove(RandomPolicy):
    """Any of `safe_moves`, with equal chance. It reads the prompt alone, and remembers nothing."""

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        actions = []
        for observation, draw in zip(observations, uniforms(seeds, 1)[:, 0], strict=True):
            moves = safe_moves(describe(observation, "words"))
            actions.append(ACTIONS.index(moves[int(draw * len(moves))].title()))
        return np.array(actions), memory


def shuffled_judgements() -> AbstractContextManager[object]:
    """The critic learns and writes as usual, but each judgement goes to a random board and move."""
    criticise = VerbalActorCritic._criticise

    def shuffled(student: VerbalActorCritic, pairs: list[tuple[str, int]]) -> list[str]:
        texts = criticise(student, pairs)
        return [texts[place] for place in student._rng("shuffle").permutation(len(texts))]

    return patch.object(VerbalActorCritic, "_criticise", shuffled)


def rules(suite: str) -> list[dict[str, object]]:
    domain = dred.FrozenLake(max_steps=10, shape=(5, 5))
    players = {"random": RandomPolicy(domain.spaces), "heading": head_for_the_goal}
    players["safe_move"] = SafeMove(domain.spaces)
    lakes = {"test": "lakes_told:test", "validation": "lakes_told_validation"}[suite]
    played = {
        name: dred.evaluate(player, domain=domain, datasets=lakes, episodes=EPISODES)
        for name, player in players.items()
    }
    return [
        {"setting": name, "method": "none", "seed": 0, "solved": table["solved"].mean()}
        for name, table in played.items()
    ]


def row(name: str, folder: Path, suite: str, overrides: Sequence[str]) -> dict[str, object]:
    setting, method, seed = name.split(":")
    boards: list[str] = []
    act = Player.act

    def noting(player: Player, observations: Array, memory: Array, seeds: Array) -> Any:
        boards.extend(player.world.describe(observations, player.view))
        return act(player, observations, memory, seeds)

    given = [*SETTINGS[setting], *([f"updates={UPDATES[method]}"] if method in UPDATES else [])]
    given += ["held_out_interval=0", "threads=1", "overwrite=true", *overrides]
    control = shuffled_judgements() if setting == "verbal_shuffled" else nullcontext()
    with patch.object(Player, "act", noting), control:
        began, xpid = time.process_time(), name.replace(":", "-")
        run = dred.train(
            domain="frozen_lake",
            method=method,
            seed=seed,
            log_dir=folder,
            xpid=xpid,
            overrides=given,
        )
        seconds, seen = time.process_time() - began, set(boards)
        boards.clear()
        sampled = dred.evaluate(run, datasets=suite, episodes=EPISODES, threads=1)
        share = np.mean([board in seen for board in boards])
        greedy = dred.evaluate(run, datasets=suite, greedy=True, threads=1)
    logs = run.logs
    return {
        "setting": setting,
        "method": method,
        "seed": int(seed),
        "solved": sampled["solved"].mean(),
        "greedy": greedy["solved"].mean(),
        "prompts_seen": share,
        "flat_groups": logs.get("flat_groups", pd.Series(dtype=float)).mean(),
        "episodes": logs["episodes"].sum(),
        "train_steps": logs["train_steps"].iloc[-1],
        "scoring_steps": logs["scoring_steps"].iloc[-1],
        "core_seconds": seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("csv", type=Path)
    parser.add_argument("runs", nargs="+", help="runs, `rules`, and overrides for all of them")
    parser.add_argument("--suite", default="test", help="validation, when tuning")
    asked = parser.parse_args()
    changes = [word for word in asked.runs if "=" in word]
    for word in (word for word in asked.runs if "=" not in word):
        found = (
            rules(asked.suite)
            if word == "rules"
            else [row(word, asked.folder, asked.suite, changes)]
        )
        for each in found:
            add_row(asked.csv, each, ["setting", "method", "seed"])
