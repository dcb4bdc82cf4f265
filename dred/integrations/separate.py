"""Setting up separate Gymnasium environments, here or in worker processes, to take levels.

Each takes what its `next_level` holds when it is reset.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from inspect import signature
from typing import TYPE_CHECKING, Any

from gymnasium.wrappers import TimeLimit

from dred.core.levels import Levels
from dred.domains.gym.attributes import is_plain
from dred.domains.gym.preparation import Preparation
from dred.domains.gym.simulator import LevelEnv
from dred.domains.gym.view import Env, GymWorld, wrappers
from dred.integrations.environments import DomainEnv
from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

if TYPE_CHECKING:
    from dred.core.protocols import Domain
    from dred.curriculum.curriculum import Curriculum

Call = Callable[..., Sequence[Any]]
"""`call(name, *arguments)` calls that method of every environment, and gives the results."""
Tell = Callable[[str, Sequence[int], Sequence[Any]], None]
"""`tell(name, slots, values)` sets that attribute of some environments, each to its value."""

_MAKE = "make each with `curriculum.domain.make` or `dred.integrations.make_env(curriculum.domain)`"
NOT_READY = f"these environments cannot be given levels: {_MAKE}"


def make_env(domain: Domain, **options: Any) -> Env:
    """Any domain's Gymnasium environment, ready to be given levels."""
    return domain.make(**options) if isinstance(domain, GymWorld) else DomainEnv(domain, **options)


def connect(
    curriculum: Curriculum, local: list[Env] | None, call: Call, tell: Tell
) -> Callable[[Array, Levels], None]:
    """Make the environments ready for the levels of `curriculum`, and give their `set_levels`.

    `local` is the vector environment's own list of them, or None if they are in workers.
    """
    domain = curriculum.domain
    if _any_has(call, "was_real_done"):
        warn(
            "EpisodicLifeEnv ends an episode without a reset, so later lives are reported under "
            "levels that were never set up: pass terminal_on_life_loss=False"
        )
    if domain is None:
        if not all(call("has_wrapper_attr", "next_level")) or _any_has(call, "prepare"):
            raise DredError(
                "this curriculum has no domain to set its levels up: pass set_levels=, or give "
                "your own environment a `next_level` attribute, which its reset reads"
            )
        return lambda slots, levels: tell("next_level", slots.tolist(), levels.items)
    if local is not None:
        local[:] = [ready(env, domain) for env in local]
    if not all(each := call("has_wrapper_attr", "next_level")):
        raise DredError(NOT_READY)
    if isinstance(domain, GymWorld) and _any_has(call, "prepare"):
        if local is not None:
            _compare(local, domain)
        # A table may have given the curriculum's domain parameters that the environments' lacks.
        first = _Comparing(domain) if local is None else domain.prepare
        tell("prepare", range(len(each)), [first] + [domain.prepare] * (len(each) - 1))
    elif _any_has(call, "prepare"):
        raise DredError(f"the curriculum is for {domain.name}, and these are not: {_MAKE}")

    def set_levels(slots: Array, levels: Levels) -> None:
        plain = Levels(levels.data, levels.ids, levels.info)  # what can go to a worker
        tell("next_level", slots.tolist(), [plain[row] for row in range(len(plain))])

    return set_levels


def ready(env: Env, domain: Domain) -> Env:
    """An environment of this process, made to take the levels of `domain` if it can be."""
    if isinstance(env.unwrapped, DomainEnv):
        check_world(env.unwrapped.domain, domain)
    elif isinstance(domain, GymWorld) and not any(isinstance(w, LevelEnv) for w in wrappers(env)):
        return LevelEnv(env, domain.prepare)
    return env


def check_world(played: Domain, domain: Domain) -> None:
    if played.name != domain.name:
        raise DredError(f"the curriculum is for {domain.name}, and this is {played.name}: {_MAKE}")


def changes_rewards(call: Call, domain: Domain | None) -> bool:
    """Whether the environments normalise rewards, or change them as the domain's own does not."""
    if _any_has(call, "return_rms"):  # as NormalizeReward has
        return True
    if domain is None or not _any_has(call, "reward"):  # a RewardWrapper's, or an unknown task's
        return False
    if not isinstance(domain, GymWorld):
        return True
    with closing(domain.make()) as own:
        return not own.has_wrapper_attr("reward")


def _any_has(call: Call, name: str) -> bool:
    return any(call("has_wrapper_attr", name))


def _compare(envs: Sequence[Env], domain: GymWorld) -> None:
    with domain.make() as own:
        if others := {_kind(env) for env in envs if not _is_kind(env, own)}:
            raise DredError(
                f"the curriculum is for {_kind(own)}, and this is {min(others)}: {_MAKE}"
            )
        _warn_of_differences(envs, own, domain)


class _Comparing(Preparation):
    """A domain's `prepare`, which at first compares the environment with the domain's own.

    Only a worker can see its environment. It warns, since an error there would end the worker.
    """

    def __init__(self, domain: GymWorld):
        self.domain, self.has_compared = domain, False

    def __call__(self, env: Env, level: Array) -> int | None:
        if not self.has_compared:
            self.has_compared = True
            with self.domain.make() as own:
                _warn_of_differences([env], own, self.domain)
        return self.domain.prepare(env, level)

    def held(self, env: Env, level: Array) -> dict[str, Any]:
        return self.domain.prepare.held(env, level)

    def confirm(self, env: Env, held: dict[str, Any]) -> None:
        self.domain.prepare.confirm(env, held)


def _kind(env: Env) -> str:
    return env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__


def _is_kind(env: Env, own: Env) -> bool:
    """By name, since a class that is sent to a worker arrives as a copy."""
    return type(own.unwrapped).__name__ in [base.__name__ for base in type(env.unwrapped).__mro__]


def _warn_of_differences(envs: Sequence[Env], own: Env, domain: GymWorld) -> None:
    wanted = _settings(own, domain)
    for env in envs:
        found = _settings(env, domain)
        differences = [
            f"{name}={found[name]:.40} for {wanted[name]:.40}"
            for name in wanted
            if found.get(name, wanted[name]) != wanted[name]
        ]
        if not _is_kind(env, own):
            differences = [f"{_kind(env)} for {_kind(own)}"]
        if differences:
            warn(
                "these environments differ from the domain's, which dred evaluates on, by "
                f"{', '.join(differences)}: make them with `curriculum.domain.make`"
            )
            return


def _settings(env: Env, domain: GymWorld) -> dict[str, str]:
    """What `env` was made with, as far as can be told, as text."""
    bare = env.unwrapped
    parameters = signature(type(bare).__init__).parameters.values()
    varying = {
        "seed",
        *(domain.prepare.space.kinds if isinstance(domain.prepare, Preparation) else ()),
    }
    stored = [one.name for one in parameters if is_plain(vars(bare).get(one.name))]
    names = [*domain.env_kwargs, *(name for name in stored if name not in varying)]
    settings = {name: vars(bare)[name] for name in names if name in vars(bare)}
    if bare.spec:
        settings |= {one.name: one.default for one in parameters if one.default is not one.empty}
        settings |= dict.fromkeys(domain.env_kwargs.keys() - settings.keys())
        settings |= bare.spec.kwargs | {"id": bare.spec.id}
    limits = [one._max_episode_steps for one in wrappers(env) if isinstance(one, TimeLimit)]
    if limits or domain.max_steps:
        settings["max_steps"] = min(limits, default=None)
    settings.pop("render_mode", None)
    texts = {name: repr(value) for name, value in settings.items()}
    return {name: text for name, text in texts.items() if " at 0x" not in text}  # not an address
