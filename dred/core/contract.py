"""Testing a domain against what the rest of dred relies on."""

import numpy as np

from dred.core.levels import Levels
from dred.core.playing import agent_rows
from dred.core.protocols import Domain, Editable, Simulator, Textual
from dred.core.spaces import space_of
from dred.support.errors import DredError
from dred.support.random import draw_seeds
from dred.support.types import Array

_SLOTS = 8


def check_domain(domain: Domain, max_steps: int = 10_000) -> None:
    """Raise a `DredError` that names the first rule that a domain breaks.

    Args:
        domain: the one to check.
        max_steps: the steps within which random play must end every episode.
    """
    for name in ("name", "spaces", "sized", "simulator", "random_levels", "metrics", "render"):
        _expect(hasattr(domain, name), f"it must have `{name}`")
    rng = np.random.default_rng(0)
    levels = domain.random_levels(_SLOTS, np.random.default_rng(1))
    _expect(
        isinstance(levels, Levels) and len(levels) == _SLOTS, "random_levels(n) must give n Levels"
    )
    again = domain.random_levels(_SLOTS, np.random.default_rng(1))
    _expect(np.array_equal(levels.ids, again.ids), "random_levels must draw from its rng alone")
    domain = domain.sized(levels.shape)
    metrics = domain.metrics(levels)
    _expect(
        all(np.shape(column) == (_SLOTS,) for column in metrics.values()),
        "metrics must be [n] arrays",
    )
    _expect(
        "solvable" in metrics and metrics["solvable"].dtype == bool,
        "metrics must hold a boolean `solvable`",
    )
    _check_episodes(domain, levels, rng, max_steps)
    if isinstance(space := space_of(domain), Editable):
        before = levels.data.copy()
        children = space.mutate(levels, 3, rng)
        _expect(np.array_equal(levels.data, before), "mutate must leave the parents as they are")
        _expect(len(children) == _SLOTS, "mutate must give one child for each parent")
        for others in (children, space.simple_levels(_SLOTS, rng)):
            _check_episodes(domain, others, rng, max_steps)
    if isinstance(domain, Textual):
        _expect(
            np.array_equal(domain.parse(domain.format(levels), "text").ids, levels.ids),
            "parse must undo format",
        )


def _expect(holds: object, rule: str) -> None:
    if not holds:
        raise DredError(f"the domain breaks its contract: {rule}")


def _observation(domain: Domain, simulator: Simulator, slots: int) -> Array:
    seen, spaces = simulator.observe(), domain.spaces
    _expect(
        seen.shape == (slots * spaces.agents, spaces.features),
        "observe must give [slots * agents, features]",
    )
    if spaces.symbols:
        _expect(
            seen.dtype == np.uint8 and (seen < spaces.symbols).all(),
            "symbols must be uint8 and within `spaces.symbols`",
        )
    else:
        _expect(
            seen.dtype == np.float32 and np.isfinite(seen).all(),
            "observations must be finite float32",
        )
    return seen


def _check_episodes(
    domain: Domain, levels: Levels, rng: np.random.Generator, max_steps: int
) -> None:
    """Play a batch beside two twins of its odd slots: one reset alone, one loaded from state."""
    spaces, seeds, odd = domain.spaces, draw_seeds(rng, _SLOTS), np.arange(1, _SLOTS, 2)
    rows, total = agent_rows(odd, spaces.agents), _SLOTS * spaces.agents
    batch, alone, loaded = domain.simulator(_SLOTS), domain.simulator(len(odd)), domain.simulator(1)
    batch.reset(np.arange(_SLOTS), levels, seeds)
    alone.reset(np.arange(len(odd)), levels[odd], seeds[odd])
    state = batch.state_dict()
    _expect(
        all(np.shape(array)[:1] == (_SLOTS,) for array in state.values()),
        "state arrays must have a row for each slot",
    )
    loaded.load_state_dict({name: array[odd] for name, array in state.items()})
    for trail in ((), [{name: array[0] for name, array in state.items()}]):
        picture = domain.render(levels.data[0], trail)
        _expect(
            picture.dtype == np.uint8 and picture.shape[2:] == (3,), "render must give uint8 RGB"
        )
    twins = {
        "an episode must depend on its level and seed alone": alone,
        "state_dict must hold all state": loaded,
    }
    finished = np.zeros(_SLOTS, bool)
    for _ in range(max_steps):
        seen = _observation(domain, batch, _SLOTS)
        kept = seen.copy()
        actions = (
            rng.uniform(-1, 1, (total, spaces.actions))
            if spaces.continuous
            else rng.integers(0, spaces.actions, total)
        )
        step = batch.step(actions)
        batch.observe()
        _expect(np.array_equal(seen, kept), "observe must give a new array each time")
        _expect(
            all(np.shape(part) == (_SLOTS,) for part in step[:4]), "a step's arrays must be [slots]"
        )
        _expect(
            all(part.dtype == bool for part in step[1:4]),
            "terminated, truncated and solved must be boolean",
        )
        _expect(
            step.shaped is None or step.shaped.shape == (total,),
            "a shaped reward must be [slots * agents]",
        )
        _expect(
            not any(part[finished].any() for part in step[:4]),
            "a finished slot must stand still until it is reset",
        )
        for rule, twin in twins.items():
            _expect(np.array_equal(twin.observe(), seen[rows]), rule)
            _expect(np.array_equal(twin.step(actions[rows])[:4], np.array(step[:4])[:, odd]), rule)
        if finished.all():
            return
        finished |= step.terminated | step.truncated
    _expect(False, f"every episode must end, and some had not after {max_steps:,} steps")
