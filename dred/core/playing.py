"""Playing whole episodes in a batch that shrinks as they finish."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from typing_extensions import TypeIs

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Domain, Located, Policy, Simulator, Step
from dred.support.random import children
from dred.support.types import Array, State

# Dropping finished slots copies the simulator's state, so it waits for this share of them.
_DROP_AT = 0.1


@dataclass(frozen=True)
class Moment:
    """One step of a batch, as shown to a watcher.

    Attributes:
        episodes: [slots], each slot's position among the levels being played.
        live: [slots], false where the episode had finished before this step.
    """

    episodes: Array
    live: Array
    actions: Array
    memory: Array
    outcome: Step
    simulator: Simulator


class Endings(NamedTuple):
    """How each slot's episode would be said to end now, and where. The place is -1 if unknown."""

    outcome: Array
    x: Array
    y: Array


def endings(domain: Domain, moment: Moment) -> Endings:
    """An outcome is `goal`, a hazard such as `lava`, `time`, or else `ended`."""
    step, world = moment.outcome, moment.simulator
    outcome = np.where(step.terminated, np.where(step.solved, "goal", "ended"), "time")
    if not isinstance(domain, Located):
        return Endings(outcome, *np.full((2, len(outcome)), -1))
    x, y, hazard = domain.whereabouts(state_reader(world)())
    return Endings(np.where(hazard == "", outcome, hazard), x, y)


def agent_rows(slots: Array, agents: int) -> Array:
    """The rows that the agents of `slots` take in observations, actions and memory."""
    return slots if agents == 1 else (slots[:, None] * agents + np.arange(agents)).ravel()


def is_policy(player: Policy | Callable[[Simulator], Array]) -> TypeIs[Policy]:
    """By its `act`, since a policy may be callable too, as every torch module is."""
    return hasattr(player, "act")


def state_reader(simulator: Simulator) -> Callable[[], State]:
    """The cheapest way to read the simulator's state."""
    return getattr(simulator, "peek", simulator.state_dict)


def keep_slots(simulator: Simulator, slots: Array) -> None:
    if hasattr(simulator, "keep"):
        simulator.keep(slots)
    else:
        simulator.load_state_dict({k: v[slots] for k, v in simulator.state_dict().items()})


def play_out(
    domain: Domain,
    policy: Policy | Callable[[Simulator], Array],
    levels: Levels,
    seeds: Array,
    watch: Callable[[Moment], None] | None = None,
) -> Episodes:
    """Play one episode on each level. Episode i depends on its level and `seeds[i]` alone.

    `policy` may also be a function that sees the whole simulator, as an oracle does.
    """
    size = getattr(domain, "most_slots", None) or max(len(levels), 1)
    batches = (
        np.arange(len(levels))[start : start + size] for start in range(0, len(levels), size)
    )
    return Episodes.concatenate(
        [_play_batch(domain, policy, levels[rows], seeds[rows], watch, rows[0]) for rows in batches]
    )


def _play_batch(
    domain: Domain,
    policy: Policy | Callable[[Simulator], Array],
    levels: Levels,
    seeds: Array,
    watch: Callable[[Moment], None] | None,
    first: int,
) -> Episodes:
    n, agents = len(levels), domain.spaces.agents
    returns, lengths, solved = np.zeros(n), np.zeros(n, np.int64), np.zeros(n, bool)
    episodes, live = np.arange(n), np.ones(n, bool)
    simulator = domain.simulator(n)
    simulator.reset(episodes, levels, seeds)
    if hasattr(policy, "look_at"):
        policy.look_at(simulator)
    memory = policy.initial_memory(n * agents) if is_policy(policy) else np.zeros((n * agents, 0))
    row_seeds = np.stack([children(seeds, -2 - agent) for agent in range(agents)], 1).ravel()
    drop_at = 0 if getattr(policy, "costly", False) else _DROP_AT
    time, judged = 0, False
    while len(episodes):
        time += 1
        if is_policy(policy):
            actions, memory = policy.act(simulator.observe(), memory, children(row_seeds, time))
        else:
            actions = policy(simulator)
        outcome = simulator.step(actions)
        if watch is not None:
            watch(Moment(first + episodes, live, actions, memory, outcome, simulator))
        returns[episodes] += outcome.reward
        ended = live & (outcome.terminated | outcome.truncated)
        if not ended.any():
            continue
        lengths[episodes[ended]] = time
        solved[episodes[ended]] = outcome.solved[ended]
        live, judged = live & ~ended, judged or outcome.judged
        keep = np.flatnonzero(live)
        if len(keep) <= (1 - drop_at) * len(live):
            keep_slots(simulator, keep)
            rows = agent_rows(keep, agents)
            episodes, live = episodes[keep], live[keep]
            memory, row_seeds = memory[rows], row_seeds[rows]
    return Episodes(levels.ids, returns, lengths, solved, steps=int(lengths.sum()), judged=judged)
