"""What Gymnasium's own environments need for a changed value to take effect."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple


class Derived(NamedTuple):
    """A value that an environment works out from its `sources` only when it is made.

    While it has its `usual` value or its `formula`'s, nobody has set it.
    """

    name: str
    sources: tuple[str, ...]
    usual: float
    formula: Callable[[Any], float]


_CARTPOLE = (
    Derived("total_mass", ("masspole", "masscart"), 1.1, lambda env: env.masspole + env.masscart),
    Derived("polemass_length", ("masspole", "length"), 0.05, lambda env: env.masspole * env.length),
)


@cache
def _lineage(kind: type) -> set[str]:
    """By name, since importing these classes needs Box2D and MuJoCo."""
    return {base.__name__ for base in kind.__mro__ if base.__module__.startswith("gymnasium.")}


def _is(env: Any, name: str) -> bool:
    return name in _lineage(type(env))  # type: ignore[arg-type]


def derived(env: Any) -> tuple[Derived, ...]:
    return _CARTPOLE if _is(env, "CartPoleEnv") else ()


def watched(env: Any) -> set[str]:
    """The attributes that need no general warning, as `caveats` says when they matter."""
    return {"action_space"} if _is(env, "PendulumEnv") else set()


def settle(env: Any, values: Mapping[str, Any]) -> None:
    """Have MuJoCo work out again the constants that depend on masses and the like."""
    changed = (n for n in values if n.startswith("model.") and not n.startswith("model.opt."))
    if _is(env, "MujocoEnv") and any(changed):
        import mujoco

        mujoco.mj_setConst(env.model, env.data)


def caveats(env: Any, values: Mapping[str, Any]) -> Iterator[str]:
    """Why some of these values, though they are set, will not have their full effect."""
    if _is(env, "PendulumEnv") and "max_torque" in values:
        if env.max_torque > (most := env.action_space.high.max()) * (1 + 1e-6):
            yield (
                f"max_torque above {most:g} does nothing, as the action space ends there: widen "
                "that in a function that makes the environment"
            )
    elif _is(env, "LunarLander") and not env.enable_wind and "enable_wind" not in values:
        for name in sorted({"wind_power", "turbulence_power"} & set(values)):
            yield f"{name} does nothing without wind: put enable_wind=True in env_kwargs"
    elif _is(env, "MujocoEnv"):
        for name in (name for name in values if name.startswith("model.geom_size")):
            yield f"masses and collision bounds do not follow {name}: rebuild the model in `apply`"
