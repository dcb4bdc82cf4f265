"""What Gymnasium's own environments and MuJoCo's models need for a changed value to take effect."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, NamedTuple

from dred.domains.gym.attributes import owners
from dred.support.errors import DredError, first_line


class Derived(NamedTuple):
    """A value that an environment works out from others only when it is made.

    While it has its `usual` value or its `formula`'s, nobody has set it.
    """

    name: str
    usual: float
    formula: Callable[[Any], float]


_CARTPOLE = (
    Derived("total_mass", 1.1, lambda env: env.masspole + env.masscart),
    Derived("polemass_length", 0.05, lambda env: env.masspole * env.length),
)


@cache
def _lineage(kind: type) -> set[str]:
    """By name, since importing these classes needs Box2D."""
    return {base.__name__ for base in kind.__mro__ if base.__module__.startswith("gymnasium.")}


def _is(env: Any, name: str) -> bool:
    return name in _lineage(type(env))  # type: ignore[arg-type]


def derived(env: Any) -> tuple[Derived, ...]:
    return _CARTPOLE if _is(env, "CartPoleEnv") else ()


def watched(env: Any) -> set[str]:
    """The attributes that need no general warning, as `caveats` says when they matter."""
    return {"action_space"} if _is(env, "PendulumEnv") else set()


def _models(env: Any, name: str) -> list[Any]:
    """The MuJoCo models that `name` passes through. There are none until MuJoCo is imported."""
    if (mujoco := sys.modules.get("mujoco")) is None:
        return []
    return [held for held in owners(env, name) if isinstance(held, mujoco.MjModel)]


@contextmanager
def following(env: Any, names: Collection[str]) -> Iterator[None]:
    """Once `names` are set, MuJoCo works out again the constants that depend on them."""
    with ExitStack() as stack:
        paths = {name: _models(env, name) for name in names}
        for model in dict.fromkeys(model for models in paths.values() for model in models):
            stack.enter_context(_settling(model, [n for n in names if model in paths[n]]))
        yield


@contextmanager
def _settling(model: Any, names: list[str]) -> Iterator[None]:
    # MuJoCo would also reset the welds that the environment has set, as robot arms' do.
    welds = model.eq_data.copy()
    if model.neq:
        _set_constants(model, names)
    is_own = model.eq_data != welds
    yield
    _set_constants(model, names)
    model.eq_data[is_own] = welds[is_own]


def _set_constants(model: Any, names: list[str]) -> None:
    import mujoco

    try:
        mujoco.mj_setConst(model, mujoco.MjData(model))  # which overwrites the data that it gets
    except mujoco.FatalError as error:
        raise DredError(
            f"MuJoCo cannot change {', '.join(names)} in a model that is built "
            f"({first_line(error)}): edit the model's XML, or rebuild it in `apply`"
        ) from error


def caveats(env: Any, names: Collection[str]) -> Iterator[str]:
    """Why some of these parameters, though they are set, will not have their full effect."""
    if _is(env, "PendulumEnv") and "max_torque" in names:
        if env.max_torque > (most := env.action_space.high.max()) * (1 + 1e-6):
            yield (
                f"max_torque above {most:g} does nothing, as the action space ends there: widen "
                "that in a function that makes the environment"
            )
    elif _is(env, "LunarLander") and not env.enable_wind and "enable_wind" not in names:
        for name in sorted({"wind_power", "turbulence_power"} & set(names)):
            yield f"{name} does nothing without wind: put enable_wind=True in env_kwargs"
    for name in names:
        if "geom_size" in name and _models(env, name):
            yield f"masses and inertias do not follow {name}: rebuild the model in `apply`"
