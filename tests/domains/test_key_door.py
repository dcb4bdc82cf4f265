from pathlib import Path

import gymnasium
import minigrid  # noqa: F401
import numpy as np
import pandas as pd
import pytest

from dred import DredError, KeyDoor, Levels, check_domain
from dred.domains.gridworld.tiles import CLOSED, KEY, LOCKED
from dred.domains.key_door.recipes import degen_levels


def test_contract():
    check_domain(KeyDoor(max_steps=20))


@pytest.mark.parametrize("see_through", [True, False])
def test_steps_equal_minigrids(see_through, rng, tmp_path):
    domain, tiles = KeyDoor(7, see_through, max_steps=360), set()
    for seed in range(6):
        env = gymnasium.make("MiniGrid-DoorKey-6x6-v0").unwrapped
        env.see_through_walls = see_through
        seen, ended = env.reset(seed=seed)[0], False
        array = env.grid.encode()
        array[tuple(env.agent_pos)] = 10, 0, 0
        np.save(tmp_path / "level.npy", array[None])
        level = next(domain.import_levels(tmp_path / "level.npy"))
        simulator = domain.simulator(1)
        facing = ["east", "south", "west", "north"][env.agent_dir]
        simulator.reset(np.arange(1), level.with_info(direction=facing), np.arange(1))
        while not ended:
            assert np.array_equal(
                domain.gym_observations(simulator.observe())["image"][0], seen["image"]
            )
            tiles |= set(simulator.grids.flat)
            action = (
                rng.integers(0, 7, 1)
                if rng.random() < 0.8
                else domain.best_actions(simulator.state_dict())
            )
            seen, reward, *ends, _ = env.step(action[0])
            step, ended = simulator.step(action), any(ends)
            assert [step.reward[0], step.terminated[0], step.truncated[0]] == pytest.approx(
                [reward, *ends]
            )
    assert CLOSED in tiles  # so a door was opened, and shut again


def test_the_published_levels_take_the_published_steps():
    metrics = KeyDoor().metrics(Levels.of(np.stack(list(degen_levels().values()))))
    assert metrics["fewest_steps"].tolist() == [42, 50, 114, 121, 78, 44, 61, 51]
    assert metrics["needs_key"].all()


def test_random_levels_rarely_need_the_key_and_edits_keep_one(rng):
    domain = KeyDoor()
    levels = domain.random_levels(4000, rng)
    metrics = domain.metrics(levels)
    assert metrics["solvable"].mean() == pytest.approx(0.847, abs=0.02)
    assert metrics["needs_key"].mean() == pytest.approx(0.007, abs=0.004)
    children = domain.mutate(levels, 3, rng).data
    for code in (KEY, LOCKED):
        assert ((children == code).sum((1, 2)) == 1).all()
        assert ((children == code) != (levels.data == code)).any((1, 2)).mean() == pytest.approx(
            19 / 27, abs=0.03
        )
    with pytest.raises(DredError, match="line 2: the level has a second key"):
        domain.parse("#######\n#SKKDG#\n#######")


def test_training_and_the_oracle(cli):
    cli("train domain=key_door method=el_dred updates=2")
    cli("eval baselines=true gif=[0]")
    assert pd.read_csv("results/model.csv").query("xpid == 'oracle'")["solved"].all()
    cli("export domain=key_door source=keys_small out=o.txt")
    assert KeyDoor().metrics(KeyDoor().parse(Path("o.txt").read_text()))["needs_key"].all()
