"""Trial episodes, in an environment of their own, which show whether parameters have an effect."""

import pickle
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np

from dred.domains.gym import physics
from dred.domains.gym.attributes import read, same
from dred.domains.gym.derivations import derivations
from dred.spaces.layout import present
from dred.spaces.parameters import Parameters
from dred.support.types import Array

Env = gymnasium.Env[Any, Any]
Values = dict[str, Any]
Start = Callable[[Env, Values, int], tuple[Any, dict[str, Any]]]
"""`start(env, values, seed)` sets a level up, and resets."""

_TRIALS = ((4, 1), (32, 1), (64, 8), (128, 32), (128, 2), (128, 128), (256, 16), (256, 1))
"""The most steps of each, and for how many an action is held, which takes an agent further.

The first are short, since most parameters show at once."""
_MOST_STEPS = 5_000  # for each branch, after which no further trial begins
_MOST_BRANCHES = 16


def problems(make: Callable[[], Env], start: Start, space: Parameters, by_name: bool) -> list[str]:
    """What to warn of. `by_name` says that the parameters are set as attributes."""
    with _undisturbing():
        try:
            env = make()
        except Exception:  # some simulators allow only so many in a process
            return []
        with closing(env):
            found = _Trials(env, start, space).problems(by_name)
            return [f"{type(env.unwrapped).__name__}: {problem}" for problem in found]


class _Trials:
    """Each trial has a random level, and a seed and random actions that its episodes share.

    Where levels have branches, it has a level of each.
    """

    def __init__(self, env: Env, start: Start, space: Parameters):
        self.env, self.start, self.space = env, start, space
        self.levels = _levels(space)
        self.actions = deepcopy(env.action_space)  # which a class may share with the user's own
        self.steps = 0

    def problems(self, by_name: bool) -> Iterator[str]:
        inner = self.env.unwrapped
        as_made = dict(vars(inner))
        idle, steps = self._idle()
        stale = self._stale(as_made) if by_name else {}
        for name, others in stale.items():
            yield (
                f"{', '.join(others)} will not follow {name}, being worked out from it only when "
                "the environment is made: set them all with `apply`"
            )
        for column, (low, high) in idle.items():
            name = self.space.layout[column].name
            if name not in stale and not any(physics.caveats(inner, [name])):
                yield (
                    f"{name} made no difference between {low} and {high}, in {steps:,} steps of "
                    "random play. Unless only better play shows it, check that the environment "
                    "reads it, and that nothing overrides it in that range"
                )

    def _ends(self) -> dict[int, tuple[Any, Any]]:
        """Of each column that a trial's level has, unless it chooses a branch.

        A range of one value is compared with the environment's own.
        """
        space, ends = self.space, {}
        has = present(space.layout, np.array([row for _, row in self.levels]))
        parents = {axis.parent for axis in space.layout}
        for column, (name, kind, *_) in enumerate(space.layout):
            if kind and has[:, column].any() and column not in parents:
                value = round if name in space.integers else kind.value
                low, high = map(value, space.bounds[:, column].tolist())
                ends[column] = low, space.usual.get(name, low) if low == high else high
        return {column: pair for column, pair in ends.items() if not same(pair[1], pair[0])}

    def _idle(self) -> tuple[dict[int, tuple[Any, Any]], int]:
        """The columns at whose ends no trial changed, and the steps that were compared."""
        idle, compared, layout = self._ends(), 0, self.space.layout
        for trial, row in self.levels:
            if self.steps > _MOST_STEPS * len(self.levels) / len(_TRIALS):
                break
            if not (own := [column for column in idle if present(layout, row[None])[0, column]]):
                continue
            level = self.space.values(row)
            episode = list(self._play(trial, level))
            compared += len(episode) - 1
            for column in own:
                others = (level | {layout[column].name: end} for end in idle[column])
                if not all(self._repeats(episode, trial, other) for other in others):
                    del idle[column]
        return idle, compared

    def _repeats(self, episode: list[int | Exception], trial: int, level: Values) -> bool:
        return all(a == b for a, b in zip(episode, self._play(trial, level), strict=True))

    def _stale(self, as_made: dict[str, Any]) -> dict[str, list[str]]:
        """For each parameter, the attributes in use that were worked out from it only once."""
        inner, names = self.env.unwrapped, self.space.names
        kept = {*names, "observation_space", *physics.watched(inner)}
        kept |= {value.name for value in physics.derived(inner)}
        plain = [name for name in names if not isinstance(read(type(inner), name), property)]
        sources = {
            other: held
            for other, held in derivations(inner).items()
            if other in as_made and other not in kept and held.intersection(plain)
        }
        unchanged = {other for other in sources if read(inner, other) is as_made[other]}
        needed = self._needed(unchanged - {"action_space"}) | {"action_space"}  # the agent's need
        fixed = [other for other in sources if other in unchanged & needed]
        found = {name: [other for other in fixed if name in sources[other]] for name in plain}
        return {name: others for name, others in found.items() if others}

    def _needed(self, names: set[str]) -> set[str]:
        """Those of the environment's attributes that it misses when they are taken away."""
        own = vars(self.env.unwrapped)
        needed: set[str] = set()
        for trial, row in self.levels:
            while hidden := {name: own.pop(name) for name in names - needed}:
                *_, last = self._play(trial, self.space.values(row))
                own.update(hidden | own)
                if not (isinstance(last, AttributeError) and last.name in hidden):
                    break
                needed.add(last.name)
        return needed

    def _play(self, trial: int, level: Values) -> Iterator[int | Exception]:
        """A hash of what the reset gives, and then of what each step does.

        An episode that fails, as one with a mass of 0 may, ends on its error, which equals nothing.
        """
        steps, held = _TRIALS[trial]
        self.actions.seed(trial)
        random.seed(trial)  # for environments that draw from these, whatever their own seed
        np.random.seed(trial)  # noqa: NPY002
        try:
            yield _hashed(*self.start(self.env, level, trial))
            for step in range(steps):
                if step % held == 0:
                    action = self.actions.sample()
                outcome = self.env.step(deepcopy(action))
                self.steps += 1
                yield _hashed(*outcome)
                if outcome[2] or outcome[3]:
                    return
        except Exception as error:
            yield error


def _levels(space: Parameters) -> list[tuple[int, Array]]:
    """Each trial's number, with a level of each branch.

    Given a table, they take only values that its training rows have.
    """
    rng, table, count = np.random.default_rng(0), space.adopted, len(_TRIALS)
    is_train = table is not None and table.info["split"] == "train"
    if table is not None and np.any(is_train):
        rows = table.data[is_train]
    else:
        rows = space.random_levels(count * _MOST_BRANCHES**2, rng).data
    parents = sorted({axis.parent for axis in space.layout if axis.parent is not None})
    branches = np.unique(rows[:, parents], axis=0, return_inverse=True)[1].ravel()
    found = []
    for branch in range(min(branches.max() + 1, _MOST_BRANCHES)):
        own = rows[branches == branch]
        found.append(np.stack([rng.choice(np.unique(column), count) for column in own.T], 1))
    return [(trial, levels[trial]) for trial in range(count) for levels in found]


def _hashed(*outcome: Any) -> int:
    """Without the `episode` that monitors add to an `info`, which holds the time of day."""
    info = {key: value for key, value in outcome[-1].items() if key != "episode"}
    return hash(pickle.dumps((outcome[:-1], info)))


@contextmanager
def _undisturbing() -> Iterator[None]:
    """Leaves the global random generators as they were, and shows no warnings of arithmetic."""
    torch = sys.modules.get("torch")
    pythons, numpys = random.getstate(), np.random.get_state()  # noqa: NPY002
    torchs = torch and torch.get_rng_state()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torchs)
