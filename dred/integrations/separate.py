"""Setting up separate Gymnasium environments, here or in worker processes, to take levels.

Each takes what its `next_level` holds when it is reset.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any, NamedTuple

from gymnasium.wrappers import TimeLimit

from dred.core.levels import Levels
from dred.domains.gym.attributes import is_plain
from dred.domains.gym.domain import GymDomain
from dred.domains.gym.simulator import LevelEnv
from dred.domains.gym.view import Env, wrappers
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


def make_env(domain: Domain, **options: Any) -> Env:
    """Any domain's Gymnasium environment, ready to be given levels.

    Args:
        domain: the domain to play.
        options: keyword arguments for the environment, such as `render_mode`.
    """
    return domain.make(**options) if isinstance(domain, GymDomain) else DomainEnv(domain, **options)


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
        raise DredError(f"these environments cannot be given levels: {_MAKE}")
    if isinstance(domain, GymDomain) and _any_has(call, "prepare"):
        _compare(domain, local, call)
        # A table may have given the curriculum's domain parameters that the environments' lacks.
        tell("prepare", range(len(each)), [domain.prepare] * len(each))
    elif _any_has(call, "prepare"):
        raise DredError(f"the curriculum is for {domain.name}, and these are not: {_MAKE}")

    def set_levels(slots: Array, levels: Levels) -> None:
        tell("next_level", slots.tolist(), [levels[row] for row in range(len(levels))])

    return set_levels


def ready(env: Env, domain: Domain) -> Env:
    """An environment of this process, made to take the levels of `domain` if it can be."""
    if isinstance(env.unwrapped, DomainEnv):
        check_world(env.unwrapped.domain, domain)
    elif isinstance(domain, GymDomain) and not any(isinstance(w, LevelEnv) for w in wrappers(env)):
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
    if not isinstance(domain, GymDomain):
        return True
    with closing(domain.make()) as own:
        return not own.has_wrapper_attr("reward")


def _any_has(call: Call, name: str) -> bool:
    return any(call("has_wrapper_attr", name))


class _Made(NamedTuple):
    """How an environment was made. It is all text, since it may come from a worker."""

    kind: str
    classes: list[str]
    settings: dict[str, str]


def _compare(domain: GymDomain, local: list[Env] | None, call: Call) -> None:
    """Refuse another environment than the domain's, and warn of other settings."""
    describe = partial(_made, list(domain.env_kwargs), domain.names, bool(domain.max_steps))
    with domain.make() as env:
        own = describe(env)
    for made in call("shown_to", describe) if local is None else map(describe, local):
        if own.classes[0] not in made.classes:
            raise DredError(f"the curriculum is for {own.kind}, and this is {made.kind}: {_MAKE}")
        if differences := [
            f"{name}={made.settings[name]:.40} for {wanted:.40}"
            for name, wanted in own.settings.items()
            if made.settings.get(name, wanted) != wanted
        ]:
            warn(
                "these environments differ from the domain's, which dred evaluates on, by "
                f"{', '.join(differences)}: make them with `curriculum.domain.make`"
            )
            return


def _made(given: list[str], varying: list[str], is_limited: bool, env: Env) -> _Made:
    """`given` names the domain's `env_kwargs`, and `varying` what its levels set."""
    bare = env.unwrapped
    parameters = signature(type(bare).__init__).parameters.values()
    stored = [one.name for one in parameters if is_plain(vars(bare).get(one.name))]
    names = [*given, *(name for name in stored if name not in (*varying, "seed"))]
    settings = {name: vars(bare)[name] for name in names if name in vars(bare)}
    if bare.spec:
        settings |= {one.name: one.default for one in parameters if one.default is not one.empty}
        settings |= dict.fromkeys(given - settings.keys())
        settings |= bare.spec.kwargs | {"id": bare.spec.id}
    limits = [one._max_episode_steps for one in wrappers(env) if isinstance(one, TimeLimit)]
    if limits or is_limited:
        settings["max_steps"] = min(limits, default=None)
    settings.pop("render_mode", None)
    texts = {name: repr(value) for name, value in settings.items()}
    return _Made(
        bare.spec.id if bare.spec else type(bare).__name__,
        [base.__name__ for base in type(bare).__mro__],
        {name: text for name, text in texts.items() if " at 0x" not in text},  # not an address
    )
