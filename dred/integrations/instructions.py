"""Rewards from instructions around any Gymnasium environment."""

from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from dred.instructions.judge import load_judge
from dred.instructions.shaping import Rules, Shaper
from dred.support.components import checked
from dred.support.errors import DredError

Info = dict[str, Any]


class InstructionReward(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gives the shaped reward, and the task's own as `info["task_reward"]`.

    Args:
        env: a Gymnasium environment with discrete actions.
        model: a judge's folder, from `dred fit_reward`.
        instruction: for episodes that get none from `reset(options={"instruction": ...})`. By
            default the observation's `mission`.
        rules: `form`, `order`, `interval`, `coefficient` and `window`, as in
            `conf/reward/instructions.yaml`, and `gamma`, the trainer's discount per step.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        model: str | PathLike[str],
        instruction: str | None = None,
        **rules: Any,
    ):
        super().__init__(env)
        settings, space = checked(rules, Rules, "InstructionReward"), env.action_space
        if not isinstance(space, gymnasium.spaces.Discrete):
            raise DredError(f"instructions need Discrete actions, and these are {space}")
        judge = load_judge(Path(model).expanduser())
        if int(space.n) > judge.about.actions:
            raise DredError(
                f"{model} knows {judge.about.actions} actions: fit it with actions={space.n}"
            )
        self.first, self.instruction = int(space.start), instruction
        self.shaper = Shaper(judge, settings, 1, judge.about.no_op)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        options = dict(options or {})
        text = options.pop("instruction", self.instruction)
        seen, info = self.env.reset(seed=seed, options=options or None)
        if not (text := text or (isinstance(seen, dict) and seen.get("mission"))):
            raise DredError("this episode has no instruction: give InstructionReward one")
        self.shaper.reset(np.arange(1), [text])
        return seen, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        seen, reward, terminated, truncated, info = self.env.step(action)
        happened = (int(action) - self.first, float(reward), terminated or truncated)
        shaped = float(self.shaper.step(*(np.array([part]) for part in happened))[0])
        return seen, shaped, terminated, truncated, info | {"task_reward": float(reward)}
