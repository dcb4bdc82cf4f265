"""A curriculum for mjlab's velocity tasks. `docs/robots.md` describes it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import wraps
from importlib.metadata import version
from inspect import signature
from typing import Any, get_args

import torch

from dred.curriculum.curriculum import Curriculum
from dred.integrations.slots import CurriculumSlots
from dred.spaces.kinds import Choice
from dred.spaces.parameters import Parameters
from dred.support.components import suggestion
from dred.support.errors import DredError, first_line
from dred.support.extras import need
from dred.support.messages import say, warn
from dred.support.types import State

Apply = Callable[[Any, torch.Tensor, dict[str, torch.Tensor]], object]
_NAME = "dred"  # of the term, and of its entry in a checkpoint's `infos`
_VELOCITIES = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
_FIGURES_EVERY = 24  # steps, which is one rollout of the stock tasks


def add_curriculum(
    task: str,
    parameters: Mapping[str, Any] | None = None,
    apply: Apply | None = None,
    name: str | None = None,
    **settings: Any,
) -> str:
    """Register a copy of a velocity task, in which a `Curriculum` replaces the stock rules.

    A level is a `terrain_row` and a `terrain_type`, unless the ground is flat, and a command that
    lasts for the episode: `lin_vel_x`, `lin_vel_y` and `ang_vel_z`. Their ranges are the widest
    that the task's own schedule reaches. If some of its robots stand still, those three belong to
    the branch `move` of a choice `command`, and `stand` keeps the task's share. With `shares` of
    any other parameter, none stands still.

    Args:
        task: the id of a registered task.
        parameters: more of them, as for `Parameters`.
        apply: `apply(env, env_ids, levels)` gives those to the slots. It is the last reset event,
            so mjlab's `requires_model_fields` may decorate it.
        name: the new task's id. By default `task` and then `-Dred`.
        settings: for the `Curriculum`, such as `method`. Its seed is the environment's.

    Returns:
        The new task's id.
    """
    need("mjlab", "add_curriculum", "mjlab")
    try:
        from mjlab.managers.curriculum_manager import CurriculumTermCfg
        from mjlab.managers.event_manager import EventMode, EventTermCfg
        from mjlab.rl.runner import MjlabOnPolicyRunner
        from mjlab.tasks import registry
        from mjlab.tasks.velocity.mdp import UniformVelocityCommand as Command
        from mjlab.tasks.velocity.mdp import UniformVelocityCommandCfg as CommandCfg
        from mjlab.tasks.velocity.mdp import commands_vel, terrain_levels_vel
    except ImportError as error:
        raise _other_version(f"differs ({first_line(error)})") from error

    name, known = name or f"{task}-Dred", registry.list_tasks()
    if task not in known:
        raise DredError(f"mjlab has no task {task}{suggestion(str(task), known)}")
    if name in known:
        raise DredError(f"mjlab has a task {name} already: choose another name=")
    if parameters and apply is None:
        raise DredError("parameters= needs apply=, a function that gives them to the slots")
    cfg, runner = registry.load_env_cfg(task), registry.load_runner_cls(task) or MjlabOnPolicyRunner
    _expect("step" in get_args(EventMode), "has no events at every step")
    _expect(hasattr(Command, "_resample_command"), "has no _resample_command")
    _expect("infos" in signature(runner.save).parameters, "saves no infos in a checkpoint")
    commands = [key for key, one in cfg.commands.items() if isinstance(one, CommandCfg)]
    if len(commands) != 1:
        raise DredError(f"{task} has {len(commands)} velocity commands, and should have one")
    _drop_rules(cfg, (terrain_levels_vel, commands_vel), cfg.commands[commands[0]].ranges)

    # mjlab makes a command line and YAML of a term's `params`, so the settings stay out of those.
    class Term(_Term):
        def __init__(self, cfg: Any, env: Any):
            command = env.command_manager.get_term(commands[0])
            if type(command)._resample_command is not Command._resample_command:
                raise DredError(
                    f"{type(command).__name__} draws its commands in a way of its own: use "
                    "CurriculumSlots in a term of yours"
                )
            super().__init__(env, command, parameters or {}, settings)

    cfg.curriculum[_NAME] = CurriculumTermCfg(func=Term)
    cfg.events[f"{_NAME}_count"] = EventTermCfg(func=_count_step, mode="step")
    if apply is not None:
        cfg.events[f"{_NAME}_apply"] = EventTermCfg(func=_as_event(apply), mode="reset")
    others = registry.load_env_cfg(task, play=True), registry.load_rl_cfg(task)
    registry.register_mjlab_task(name, cfg, *others, _checkpointing(runner))
    return name


def curriculum_of(env: Any) -> Curriculum:
    """The curriculum of an environment of such a task.

    Args:
        env: the environment, or a wrapper of it such as `runner.env`.
    """
    if not _has_term(env):
        raise DredError("this environment is not of a task that add_curriculum made for training")
    return _term(env).slots.curriculum


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise _other_version(otherwise)


def _other_version(fault: str) -> DredError:
    return DredError(f"mjlab {version('mjlab')} {fault}: dred works with mjlab 1.6")


def _drop_rules(cfg: Any, rules: tuple[object, ...], ranges: Any) -> None:
    """The `ranges` of commands widen to all that the stock schedule would have reached."""
    for key, term in list(cfg.curriculum.items()):
        if term is not None and term.func in rules:
            for stage in cfg.curriculum.pop(key).params.get("velocity_stages", ()):
                for axis in _VELOCITIES:
                    ends = (*getattr(ranges, axis), *(stage.get(axis) or ()))
                    setattr(ranges, axis, (min(ends), max(ends)))


class _Term:
    """mjlab calls it first at each reset, before it puts the robots at their origins.

    It adds up the episodes itself: mjlab's sums are private, and its runner randomises the lengths.
    """

    def __init__(self, env: Any, command: Any, parameters: Mapping[str, Any], settings: State):
        self.command, self.terrain = command, env.scene.terrain
        _expect(hasattr(self.command, "vel_command_b"), "keeps its commands elsewhere")
        settings = {"seed": env.cfg.seed or 0} | settings
        kinds = {axis: getattr(self.command.cfg.ranges, axis) for axis in _VELOCITIES}
        if standing := self.command.cfg.rel_standing_envs:
            settings.setdefault("shares", {"command": {"stand": standing, "move": 1 - standing}})
        shares = settings.get("shares")
        if "command" in (shares if isinstance(shares, Mapping) else [shares]):
            kinds = {"command": Choice({"stand": {}, "move": kinds})}
        if types := _terrain_types(self.terrain):
            rows = range(len(self.terrain.terrain_origins))
            kinds = {"terrain_row": rows, "terrain_type": Choice(list(types))} | kinds
        if taken := sorted({*kinds, *_VELOCITIES} & parameters.keys()):
            raise DredError(f"{taken[0]} is set in the task's own config, and not by parameters=")
        curriculum = Curriculum(Parameters({**kinds, **parameters}), **settings)
        self.slots = CurriculumSlots(curriculum, env.num_envs)
        self.levels: dict[str, torch.Tensor] = {}  # of the latest reset
        self._returns = torch.zeros(env.num_envs, device=env.device)
        self._began = torch.zeros(env.num_envs, dtype=torch.long, device=env.device)
        self._commands = torch.zeros(env.num_envs, len(_VELOCITIES), device=env.device)
        self._columns = torch.tensor([*types.values()], dtype=torch.long, device=env.device)
        self._steps, self._figures_due, self._figures = 0, 0, dict[str, float]()
        # mjlab draws a command after each reset, and again on a timer.
        self.command._resample_command = self._hold

    def __call__(self, env: Any, env_ids: torch.Tensor) -> dict[str, float]:
        _expect(isinstance(env_ids, torch.Tensor), "does not name the slots that it resets")
        lengths = self._steps - self._began[env_ids]
        self.levels = levels = self.slots.reset(env_ids, self._returns[env_ids], lengths)
        self._returns[env_ids], self._began[env_ids] = 0, self._steps
        self._commands[env_ids] = torch.stack([levels[axis] for axis in _VELOCITIES], 1)
        if len(self._columns):
            terrain, tiles = self.terrain, self._tiles()
            terrain.terrain_levels[env_ids], terrain.terrain_types[env_ids] = tiles
            terrain.env_origins[env_ids] = terrain.terrain_origins[tiles]
        if self._steps >= self._figures_due:
            self._figures, self._figures_due = self.slots.figures(), self._steps + _FIGURES_EVERY
        return self._figures

    def _tiles(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows and columns of the latest levels."""
        return self.levels["terrain_row"], self._columns[self.levels["terrain_type"]]

    def _hold(self, env_ids: torch.Tensor) -> None:
        self.command.vel_command_b[env_ids] = self._commands[env_ids]

    def count(self, rewards: torch.Tensor) -> None:
        if not self._steps and self.levels:
            self._check_first_levels()
        self._returns += rewards
        self._steps += 1

    def _check_first_levels(self) -> None:
        """Whatever overwrites them would leave the curriculum learning from the wrong levels."""
        if not torch.equal(self.command.command, self._commands):
            raise DredError("an event, or this version of mjlab, changes commands after a reset")
        if not len(self._columns) or len(self.levels["terrain_row"]) < len(self._began):
            return  # the ground is flat, or not all slots were reset at once
        if not torch.equal(self.terrain.env_origins, self.terrain.terrain_origins[self._tiles()]):
            raise DredError("an event moves the robots off their levels' terrain: remove it")


def _terrain_types(terrain: Any) -> dict[str | int, int]:
    """The column of each. Only a terrain made for a curriculum has one for each of its names."""
    if terrain is None or terrain.cfg.terrain_generator is None:
        return {}
    parts = ("terrain_origins", "terrain_levels", "terrain_types", "env_origins")
    _expect(all(hasattr(terrain, part) for part in parts), "keeps its terrain's origins elsewhere")
    generator, columns = terrain.cfg.terrain_generator, terrain.terrain_origins.shape[1]
    if not (generator.curriculum and columns == len(generator.sub_terrains)):
        return {column: column for column in range(columns)}
    named = enumerate(generator.sub_terrains.items())
    return {name: column for column, (name, kind) in named if kind.proportion > 0}


def _has_term(env: Any) -> bool:
    return _NAME in env.unwrapped.curriculum_manager.active_terms


def _term(env: Any) -> _Term:
    return env.unwrapped.curriculum_manager.get_term_cfg(_NAME).func


def _count_step(env: Any, env_ids: None) -> None:
    _term(env).count(env.reward_buf)


def _as_event(apply: Apply) -> Callable[[Any, torch.Tensor], None]:
    @wraps(apply, assigned=())  # with the fields of the model that it requires
    def event(env: Any, env_ids: torch.Tensor) -> None:
        apply(env, env_ids, _term(env).levels)

    return event


def _resume(slots: CurriculumSlots, path: str, state: State | None) -> None:
    """mjlab lets a policy go on in another task, and its script cannot load the weights alone."""
    if state is None:
        say(f"{path} holds no curriculum, so a new one begins")
        return
    try:
        slots.load_state_dict(state)
    except DredError as error:
        warn(f"a new curriculum begins, in place of the one in {path}: {error}")


def _checkpointing(runner: Any) -> type:
    class CurriculumRunner(runner):  # type: ignore[misc]
        """It also plays the task, in an environment with no curriculum."""

        def save(self, path: str, infos: State | None = None) -> None:
            own = {_NAME: _term(self.env).slots.state_dict()} if _has_term(self.env) else {}
            super().save(path, (infos or {}) | own)

        def load(self, path: str, load_cfg: State | None = None, *more: Any, **named: Any) -> Any:
            infos = super().load(path, load_cfg, *more, **named)
            if _has_term(self.env) and (load_cfg is None or load_cfg.get("iteration")):
                _resume(_term(self.env).slots, path, (infos or {}).get(_NAME))
            return infos

    return CurriculumRunner
