import numpy as np
import pytest
from helpers import ROOT

import dred
from dred.domains.gym.montezuma import KEY, ROOM, SKULL, TASKS, Montezuma, X, Y, actions_of
from dred.domains.gym.montezuma_routes import ROUTES

LEAPS = "11*1 0*6 " * 6
SOLUTIONS = [
    ROUTES["to_right_ladder"],
    ROUTES["down_right_ladder"],
    ROUTES["past_skull"],
    f"{ROUTES['past_skull']} {ROUTES['to_key']}",
    ROUTES["to_key"],
    f"5*9 {LEAPS} 2*9",
    "12*1 0*6 2*3 12*1 0*9 1*1 0*6 2*10 4*3 12*1 0*6 12*1 0*6 4*1",
]


@pytest.fixture(scope="module")
def env():
    return Montezuma()


def play(env, task, route):
    env.task = task
    env.reset()
    for action in actions_of(route):
        _, reward, ended, _, info = env.step(action)
        if ended:
            return reward, info["is_success"]
        assert reward == 0
    return None


@pytest.mark.parametrize("task", range(7))
def test_each_task_starts_and_is_detected(env, task):
    assert play(env, task, "0*3") is None
    memory = env.console.getRAM().astype(int)
    assert (*memory[[X, Y]], memory[ROOM], bool(memory[KEY])) == (*TASKS[task].start, 1, task == 5)
    env.step(0)
    assert (env.console.getRAM()[SKULL] == memory[SKULL]) == (task == 5)  # dead, so it stays put
    assert play(env, task, SOLUTIONS[task]) == (1, True)


def test_ram_shows_the_same_game(env):
    twin = Montezuma(ram=True)
    assert play(twin, 2, SOLUTIONS[2]) == play(env, 2, SOLUTIONS[2]) == (1, True)
    seen = twin.reset()[0]
    assert seen in twin.observation_space
    twin.step(4)
    assert tuple(seen[[X, Y]]) == TASKS[2].start  # a copy, and no view of the console


def test_a_lost_life_ends_the_episode_with_nothing(env):
    assert play(env, 0, "4*40") == (0, False)


def test_the_tasks_are_levels_with_instructions():
    table = ROOT / "examples/data/montezuma.csv"
    domain = dred.GymDomain("dred/Montezuma-v0").adopt(table)
    levels = domain.read_levels(table)
    assert levels.info["instruction"].tolist() == [task.instruction for task in TASKS]
    world = domain.simulator(2)
    world.reset(np.arange(2), levels[[0, 2]], np.arange(2))
    assert domain.spaces.image == (84, 84)
    assert not np.array_equal(*world.observe())
