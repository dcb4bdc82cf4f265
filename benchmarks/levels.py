"""The solver and the simulator against the `minigrid` package, on one core."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import gymnasium
import numpy as np
from minigrid.envs import DoorKeyEnv
from minigrid.envs.wfc.wfclogic.control import execute_wfc

from benchmarks.common import race, seconds, show, workspace
from dred import Levels
from dred.core.recipes import Quota
from dred.domains.gridworld.structures import TEMPLATES, built_in_structures, read_template
from dred.integrations.cave_escape import CaveEscapeEnv

LAYOUTS = 1000
THEIR_LAYOUTS = 3


def solver() -> None:
    with workspace("dataset=minigrid_dense_graph_1M dataset.task=cave_escape") as parts:
        recipe = parts.catalog.generation(parts.config["dataset"]).recipe
    speedups, costs = [], []
    for name in built_in_structures():
        image = np.repeat(255 * read_template(TEMPLATES / f"{name}.txt")[..., None], 3, 2)
        ours = recipe.solvers[name]
        settings = {
            "pattern_width": ours.patterns.shape[1],
            "output_periodic": ours.wrap,
            "attempt_limit": 100,
        }
        theirs = partial(
            execute_wfc, image, output_size=(13, 13), np_random=np.random.default_rng(0), **settings
        )
        their_time = np.mean([seconds(theirs) for _ in range(THEIR_LAYOUTS)])
        layouts, levels = race(
            partial(recipe.layouts, name, np.arange(LAYOUTS)),
            partial(recipe.candidates, Quota("train", name, LAYOUTS), 0, LAYOUTS),
            rounds=3,
        )
        speedups.append(their_time / layouts * LAYOUTS)
        costs.append(levels / layouts)
        show(
            f"  {name}",
            f"{layouts / LAYOUTS * 1e6:.0f} us, {speedups[-1]:,.0f}x; level {costs[-1]:.2f}x",
        )
    show("solver against minigrid's, geometric mean", f"{geometric_mean(speedups):,.0f}x", "1,000x")
    show(
        "finished level against layout",
        f"{geometric_mean(costs):.2f}x (at most {max(costs):.2f}x)",
        "2x",
    )


def simulator(name: str, make_theirs: Callable[[Levels], gymnasium.Env], target: str) -> None:
    with workspace(f"method=uniform domain={name}") as parts:
        levels, domain = Levels.of(parts.train_levels.data), parts.domain
    actions = np.random.default_rng(0).integers(0, domain.spaces.actions, (1000, len(levels)))
    ours, theirs, slots = (
        domain.simulator(len(levels)),
        make_theirs(levels),
        np.arange(len(levels)),
    )

    def play_ours() -> None:
        ours.reset(slots, levels, slots)
        for row in actions:
            step = ours.step(row)
            if len(ended := np.flatnonzero(step.terminated | step.truncated)):
                ours.reset(ended, levels[ended], ended)
            ours.observe()

    def play_theirs() -> None:
        theirs.reset(seed=0)
        for action in actions[:, 0]:
            if any(theirs.step(action)[2:4]):
                theirs.reset()

    our_time, their_time = race(play_ours, play_theirs)
    rates = actions.size / our_time, len(actions) / their_time
    show(
        f"{name} simulator against minigrid",
        f"{rates[0] / rates[1]:,.0f}x ({rates[0]:,.0f} and {rates[1]:,.0f} steps/s)",
        target,
    )


if __name__ == "__main__":
    solver()
    simulator("minigrid", CaveEscapeEnv, "1,000x")
    simulator(
        "key_door", lambda _: DoorKeyEnv(15, agent_view_size=5, see_through_walls=True), "500x"
    )
