"""Having a student train under `reward=instructions`."""

from pathlib import Path

import numpy as np

from dred.core.levels import Levels
from dred.core.protocols import Domain, Student
from dred.domains.key_door.domain import KeyDoor
from dred.grids.actions import ACTIONS, IDLE, Acting
from dred.instructions import synthetic
from dred.instructions.clips import split_by_game
from dred.instructions.judge import ABOUT, JudgeSettings, Kind, load_judge
from dred.instructions.memo import Memo
from dred.instructions.shaping import Rules, Shaper
from dred.instructions.simulator import ShapedSimulator
from dred.students.ppo import PPOStudent
from dred.support.components import call, checked
from dred.support.errors import DredError
from dred.support.files import fingerprint, locked
from dred.support.messages import say
from dred.support.types import Array, Config

_SYNTHETIC_CLIPS, _SYNTHETIC_EPOCHS, _MOST_REMEMBERED = 6000, 16, 100_000


class _Instructor:
    """A level's own `instruction` column; or the `instruction` given; or else a synthetic one."""

    def __init__(
        self, domain: Domain, instruction: str | None, wording: synthetic.Wording, shuffled: bool
    ):
        self.domain, self.instruction = domain, instruction or ""
        self.wording, self.shuffled = wording, shuffled
        self.made = Memo(_MOST_REMEMBERED)

    def __call__(self, levels: Levels) -> list[str]:
        own = levels.column("instruction", "").tolist()
        texts = [text if isinstance(text, str) and text else self.instruction for text in own]
        if all(texts):
            return texts
        if not isinstance(self.domain, Acting):
            raise DredError(
                "a level has no `instruction` column: add one, or set reward.instruction"
            )

        def make(rows: list[int]) -> Array:
            new = levels[np.array(rows)]
            told = synthetic.instructions(self.domain, new, self.wording, self.shuffled)
            return np.array(told, object)

        made = self.made.rows(levels.ids.tolist(), make)
        return [text or synthesised for text, synthesised in zip(texts, made, strict=True)]


def _synthetic_judge(domain: Domain, pretrained_root: Path, kind: Kind, encoder: str) -> Path:
    """One for all grid worlds, from the world that has every action."""
    from dred.instructions.fitting import Fitting, fit

    recipe = [kind, encoder, _SYNTHETIC_CLIPS, _SYNTHETIC_EPOCHS]
    if not isinstance(domain, Acting):
        raise DredError(f"{domain.name} has no synthetic clips: set reward.model to a fitted judge")
    name = f"judge-grids-{fingerprint(recipe)[:10]}"
    folder = pretrained_root / "local" / name
    with locked(folder):
        if not (folder / ABOUT).exists():
            say(f"Fitting the judge {folder} to synthetic clips")
            rng = np.random.default_rng(0)
            clips = synthetic.clips(KeyDoor(), _SYNTHETIC_CLIPS, rng)
            about = JudgeSettings(kind=kind, encoder=encoder, actions=len(ACTIONS), no_op=IDLE)
            settings = Fitting(_SYNTHETIC_EPOCHS, batch_size=24, lr=2e-3, exact=True)
            fit(about, [split_by_game(clips, [0.1], rng)], settings, seed=0).save(folder)
    return folder


def shape_rewards(
    student: Student, domain: Domain, settings: Config, pretrained_root: Path
) -> None:
    """Have `student` train under the `settings` of `conf/reward/instructions.yaml`.

    A synthetic judge is fitted once, and kept under `pretrained_root`.
    """
    if not isinstance(student, PPOStudent) or domain.spaces.continuous or domain.spaces.agents > 1:
        raise DredError("reward=instructions needs the PPO student, one agent and discrete actions")
    config = dict(settings)
    own = {key: config.pop(key, None) for key in ("instruction", "wording", "shuffled")}
    instructor = call(_Instructor, own, "reward", {"domain": lambda: domain})
    folder, kind, encoder = (
        checked(config.pop(key, None), hint, f"reward.{key}")
        for key, hint in (("model", Path | None), ("kind", Kind), ("encoder", str))
    )
    grid = isinstance(domain, Acting)
    defaults = {"order": "in_turn", "interval": 1, "window": synthetic.SPAN} if grid else {}
    given = {key: value for key, value in config.items() if value is not None}
    rules = checked(defaults | given | {"gamma": student.assessor.gamma}, Rules, "reward")
    judge = load_judge(folder or _synthetic_judge(domain, pretrained_root, kind, encoder))
    if judge.about.actions < (kinds := len(ACTIONS) if grid else domain.spaces.actions):
        raise DredError(
            f"{folder} knows {judge.about.actions} actions, and {domain.name} has {kinds}: fit it "
            f"with actions={kinds}"
        )
    shaper = Shaper(judge, rules, student.num_envs, judge.about.no_op)
    simulator = ShapedSimulator(domain, student.simulator, shaper, instructor)
    student.learn_in(simulator, simulator.stats)
