"""Successful episodes in 500,000 steps of Montezuma's Revenge, with and without instructions.

python -m experiments.montezuma runs/montezuma docs/results/montezuma.csv instructions.csv \
    0,3,5,6 none,own,other 0,1,2

`own` gets the task's instruction, and `other` another task's, a different one for each seed.
`untold` has their PPO settings and no instruction. Words with `=` are overrides. The judge is in
relatedness/: see docs/instructions.md.
"""

import argparse
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd

import dred
from dred.domains.gym.montezuma import SKULL, TASKS, Montezuma, X, Y
from dred.support.types import Array
from experiments.rows import add_row

# People's sentences, chosen by their wording alone: each one's game, clip and number of letters.
REPORTED = {0: (324, 95, 34), 3: (1431, 100, 33), 5: (559, 98, 47), 6: (283, 129, 36)}
# Settings are chosen on task 2, and on task 7, which is made for that: 1 and then 2.
VALIDATION = {2: (283, 194, 17), 7: (1458, 114, 35)}

STEPS, ENVS, ROLLOUT = 500_000, 32, 62
RUN = [
    *(f"student.num_envs={ENVS}", f"student.rollout_steps={ROLLOUT}"),
    *("student.ppo.lr=2e-3", "student.ppo.anneal_lr=false", "student.ppo.gamma=0.98"),
    *(f"updates={STEPS // (ENVS * ROLLOUT)}", "held_out_interval=0", "screenshot_interval=0"),
    *("checkpoint_interval=1000", "archive_interval=0", "threads=1", "overwrite=true"),
]
# Each side has the settings that did best for it.
PLAIN = ["student.ppo.entropy_weight=0.01", "student.ppo.value_weight=1"]
UNSCALED = [
    *("student.ppo.scale_advantages=false", "student.ppo.entropy_weight=1e-4"),
    "student.ppo.adam_eps=1e-8",
]
SHAPED = [
    *(*UNSCALED, "reward=instructions", "reward.model=relatedness", "reward.form=potential"),
    *("reward.coefficient=0.01", "reward.interval=4", "reward.window=8"),
]
SETTINGS = {"none": PLAIN, "untold": UNSCALED, "own": SHAPED, "other": SHAPED}


class Places(Montezuma):
    """Shows three numbers from the memory, to four pixels: x, y, and x less the skull's."""

    tasks = (*TASKS, TASKS[1]._replace(goal=TASKS[2].goal))

    def __init__(self, task: int = 2):
        super().__init__(task, ram=True)
        self.observation_space = gymnasium.spaces.Box(0, 1, (3 * 64,))

    def _seen(self) -> Array:
        memory, seen = bytes(super()._seen()), np.zeros((3, 64), np.float32)
        for row, value in enumerate((memory[X], memory[Y], (memory[X] - memory[SKULL]) % 256)):
            seen[row, value // 4] = 1
        return seen.ravel()


gymnasium.register("Montezuma-v0", f"{__name__}:Places", max_episode_steps=500)


def told(clips: pd.DataFrame, task: int, label: str, seed: int) -> str:
    group = REPORTED if task in REPORTED else VALIDATION
    others = [other for other in group if other != task]
    game, clip, letters = group[others[seed % len(others)] if label == "other" else task]
    sentences = clips["instruction"][(clips["game"] == game) & (clips["clip"] == clip)]
    return str(sentences[sentences.str.count("[A-Za-z]") == letters].item())


def row(
    folder: Path, clips: pd.DataFrame, task: int, label: str, seed: int, more: Sequence[str]
) -> dict[str, object]:
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / f"task_{task}_{label}.csv"
    level = {"task": task, "instruction": told(clips, task, label, seed)}
    pd.DataFrame([level]).to_csv(table, index=False)
    given = ["domain.env=Montezuma-v0", f"dataset.path={table}", *RUN]
    began = time.process_time()
    logs = dred.train(
        domain="gym",
        preset="atari",
        method="uniform",
        seed=seed,
        log_dir=folder,
        xpid=f"{task}_{label}-{seed}",
        overrides=[*given, *SETTINGS[label], *more],
    ).logs
    wins = logs["solved_rate"] * logs["episodes"]
    return {
        "task": task,
        "label": label,
        "seed": seed,
        "completions": round(wins.sum()),
        "solved": wins.tail(10).sum() / logs["episodes"].tail(10).sum(),
        "train_steps": logs["train_steps"].iloc[-1],
        "core_seconds": round(time.process_time() - began),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("csv", type=Path)
    parser.add_argument("clips", type=pd.read_csv, help="people's descriptions")
    for name in ("tasks", "labels", "seeds"):
        parser.add_argument(name, type=lambda text: text.split(","))
    parser.add_argument("overrides", nargs="*")
    asked = parser.parse_args()
    for task, seed, label in product(asked.tasks, asked.seeds, asked.labels):
        found = row(asked.folder, asked.clips, int(task), label, int(seed), asked.overrides)
        add_row(asked.csv, found, ["task", "label", "seed"])
