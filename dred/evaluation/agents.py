"""Agents to evaluate: stored students, and the baselines that bound their scores."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dred.core.context import Context
from dred.core.levels import Levels
from dred.core.protocols import Domain, Planner, Policy, Simulator, Spaces, Student
from dred.data.runs import RunFolder
from dred.nn.checkpoints import load_state
from dred.spaces.features import Features
from dred.support.components import TARGET, build, check_stored, locate, plugin_packages
from dred.support.errors import DredError
from dred.support.random import uniforms
from dred.support.types import Array, Config

_LANGUAGE = "dred.language.students"


@dataclass(frozen=True)
class Agent:
    """A policy in its domain.

    `curriculum` is what its teacher was drawing from, with probabilities.
    """

    name: str
    checkpoint: str
    domain: Domain
    policy: Policy | Callable[[Simulator], Array]
    update: int = 0
    curriculum: tuple[Levels, Array] | None = None


@dataclass(frozen=True)
class _Testing:
    """What a student is built from when it is only to be tested."""

    domain: Domain
    threads: int = 1
    device: str = "cpu"
    vae: None = None
    models_folder: None = None

    @property
    def train_levels(self) -> Levels:
        return self.domain.random_levels(1, np.random.default_rng(0))[:0]

    @property
    def level_features(self) -> Features:
        return Features(self.domain)


def _values(config: Any) -> Iterator[Any]:
    """`config`, and every value within it."""
    yield config
    if isinstance(config, dict | list):
        for part in config.values() if isinstance(config, dict) else config:
            yield from _values(part)


def imports_of(config: Config) -> list[str]:
    """The modules that a domain's config names, also in the components within it."""
    components = [part for part in _values(config) if isinstance(part, dict) and TARGET in part]
    kinds = [(locate(part[TARGET]), part) for part in components]
    return [name for kind, part in kinds if hasattr(kind, "imports") for name in kind.imports(part)]


def files_of(config: Config) -> list[str]:
    """The files and folders that a domain's config names, such as a MuJoCo model's."""
    texts = [part for part in _values(config) if isinstance(part, str) and set(part) & set("./\\")]
    return [text for text in texts if os.path.lexists(os.path.expanduser(text))]  # noqa: PTH111


def _check_trusted(run: RunFolder, files: Iterable[str], trust: Sequence[str]) -> None:
    for file in files:
        if file not in trust:
            raise DredError(f"{run.path} would read {file}: if that is yours, pass trust={file}")


def stored_domain(
    run: RunFolder, changes: Config | None = None, trust: Sequence[str] = ()
) -> Domain:
    """`trust` names the files that the run may read, and modules besides installed plug-ins."""
    config = run.config()["domain"]
    check_stored(config, "dred.domains", run.path)
    allowed = {*trust, *plugin_packages()}
    for module in imports_of(config):
        if not any(f"{module}.".startswith(f"{name}.") for name in allowed):
            raise DredError(
                f"{run.path} would import {module}, which is no plug-in: if that code is yours, "
                f"pass trust={module}"
            )
    _check_trusted(run, files_of(config), trust)
    domain: Domain = build(config | (changes or {}), "domain")
    return domain.sized(tuple(run.meta()["shape"]))


def load_agent(
    run: PathLike[str] | str,
    checkpoint: str = "model",
    greedy: bool = False,
    domain: Domain | None = None,
    trust: Sequence[str] = (),
    threads: int = 1,
    device: str = "cpu",
) -> Agent:
    """The student of one checkpoint.

    Args:
        run: a run, or its folder.
        checkpoint: "model" for the last, or the name of a kept copy, such as "model_100".
        greedy: it takes the likeliest action, and does not sample one.
        domain: where it plays. By default the run's own.
        trust: modules of your own that the run may import.
        threads: how many CPU threads it uses.
        device: where its network runs, such as "cpu" or "cuda".
    """
    run = RunFolder(Path(run).expanduser())
    path = run.checkpoint(checkpoint)
    state = load_state(path)
    playing = domain or stored_domain(run, trust=trust)
    config = run.config()["student"]
    home = _LANGUAGE if config["_target_"].startswith(f"{_LANGUAGE}.") else "dred.students"
    check_stored(config, home, run.path)
    kind = locate(config["_target_"])
    _check_trusted(run, kind.reads(config) if hasattr(kind, "reads") else (), trust)
    parts = _Testing(playing, threads, device)
    student: Student = Context(parts, np.random.default_rng(0)).build(config, "student")
    try:
        student.load_weights(state["weights"])
        curriculum = Levels.of(state["curriculum"]["levels"]), state["curriculum"]["probabilities"]
        return Agent(
            run.name,
            checkpoint,
            playing,
            student.policy(greedy),
            state["counters"]["updates"],
            curriculum,
        )
    except (KeyError, TypeError, DredError) as error:
        raise DredError(f"{path} is not a checkpoint of this run: {error}") from error


class RandomPolicy:
    def __init__(self, spaces: Spaces):
        self.spaces = spaces

    def initial_memory(self, rows: int) -> Array:
        return np.zeros((rows, 0))

    def act(self, observations: Array, memory: Array, seeds: Array) -> tuple[Array, Array]:
        if self.spaces.continuous:
            return 2 * uniforms(seeds, self.spaces.actions) - 1, memory
        return (uniforms(seeds, 1)[:, 0] * self.spaces.actions).astype(np.int64), memory

    def representation(self, memory: Array) -> Array:
        return memory


def _idle(actions: int, simulator: Simulator) -> Array:
    return np.zeros((len(simulator.observe()), actions))


def baselines(domain: Domain) -> list[Agent]:
    """The floor, and the ceiling where the domain knows one."""
    agents = [Agent("random", "baseline", domain, RandomPolicy(domain.spaces))]
    if domain.spaces.continuous:
        agents.append(Agent("idle", "baseline", domain, partial(_idle, domain.spaces.actions)))
    if isinstance(domain, Planner):
        agents.append(
            Agent(
                "oracle", "baseline", domain, lambda world: domain.best_actions(world.state_dict())
            )
        )
    return agents
