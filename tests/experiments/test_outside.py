import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

pytest.importorskip("stable_baselines3")

from experiments.outside import catalog, gate, tables
from experiments.outside.run import Run, fill, train
from experiments.outside.task import TaskEnv


class NoNoise:
    def normal(self, mean, deviation, shape):
        return np.zeros(shape)


def gate_step(position, velocity, force=(0, 0), centre=0, width=1, friction=0):
    state = np.array([[*position, *velocity, centre, width, friction]], float)
    step = gate.Gate().step(state, np.array([force], float), NoNoise())
    return step.states[0, :4], step.solved[0], step.failed[0]


def test_the_mass_moves_by_ten_euler_steps():
    # From rest it gains 10 x 0.01 x a in speed, and covers (0 + 1 + ... + 9) x 0.01² x a.
    assert gate_step((0, 3), (0, 0), force=(10, -2))[0] == pytest.approx(
        [0.0675, 2.9865, 1.5, -0.3]
    )
    # Each of the ten keeps 0.96 of the speed.
    assert gate_step((0, 3), (1, 0), friction=4)[0] == pytest.approx(
        [0.083792, 3, 0.664833, 0], 1e-5
    )
    assert gate_step((3.9, 3), (5, 0))[0][0] == 4


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("x", "crashes"), [(2.4, True), (2.6, False), (3.4, False), (3.6, True)])
def test_only_the_gate_lets_the_mass_through(side, x, crashes):
    assert gate_step((x, 0.15 * side), (0, -4 * side), centre=3)[1:] == (False, crashes)


def test_the_wall_is_met_where_the_mass_crosses_and_not_where_it_stops():
    assert not gate_step((0, 0.01), (20, -2))[2]
    assert gate_step((-2, 0.01), (20, -2))[2]


def test_the_goal_has_a_radius():
    assert gate_step((0, -2.61), (0, -1))[1]
    assert not gate_step((0, -2.59), (0, -1))[1]


def test_a_slot_takes_its_level_at_the_next_reset():
    task = replace(gate.gate(narrow=True), envs=2, bounds=None)
    env = TaskEnv(task, seed=0)
    env.reset()
    env.give(np.array([1]), pd.DataFrame(index=[7]))
    steps = [env.step(np.zeros((2, 2))) for _ in range(100)]
    assert [dones.sum() for _, _, dones, _ in steps] == [0] * 99 + [2]
    assert steps[-2][0][:, 4:] == pytest.approx(task.train.to_numpy()[[0, 0]])
    assert steps[-1][0][:, 4:] == pytest.approx(task.train.to_numpy()[[0, 7]])


def brief(name):
    task = catalog.load(name)
    ppo = {**task.ppo, "n_steps": 64, "batch_size": 256, "n_epochs": 1}
    few = {"validation": task.validation[:5], "test": task.test[:5]}
    return replace(task, envs=4, rollouts=2, ppo=ppo, episodes=4, **few)


def check_task(name, method="uniform"):
    task = catalog.load(name)
    sets = [task.train, task.validation, task.test]
    levels = [set(rows[task.features].itertuples(index=False)) for rows in sets]
    assert len(set.union(*levels)) == sum(map(len, levels))
    assert "difficulty" not in task.features
    curve = train(brief(name), method, seed=0, points=2, final_episodes=4)
    assert curve["steps"].tolist() == [256, 512]
    assert (curve["curriculum_seconds"] < curve["seconds"]).all()


@pytest.mark.parametrize("name", ["narrow", "wide", "mountain_car"])
def test_a_task_trains_and_holds_its_other_levels_out(name):
    check_task(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "checks"),
    [
        ("jumanji", "check_puzzles()"),
        ("gymnasium_robotics", "check_point_maze()"),
        ("syllabus", "check_task('wide', 'syllabus_plr')"),
    ],
)
def test_with_an_optional_package(package, checks):
    """In a process of its own, since other tests fork, which JAX's threads do not survive."""
    if not find_spec(package):
        pytest.skip(f"needs {package}")
    here = Path(__file__).parent
    code = f"import sys; sys.path.append({str(here)!r}); from test_outside import *; {checks}"
    subprocess.run([sys.executable, "-c", code], cwd=here.parents[1], check=True)


def check_puzzles():
    rng = np.random.default_rng(0)
    for name in [name for name, (module, _) in catalog.TASKS.items() if module == "puzzles"]:
        check_task(name)
        task = catalog.load(name)
        world, actions = task.world, np.arange(task.world.action_space.n)
        for board in task.train[task.train["difficulty"] == 1][task.features].to_numpy()[:5]:
            states = world.start(np.tile(board, (len(actions), 1)), rng)
            assert 0 < world.step(states, actions, rng).solved.sum() <= 2


def check_point_maze():
    check_task("point_maze")
    world, rng = catalog.load("point_maze").world, np.random.default_rng(0)
    env = type(world)().env
    seen, _ = env.reset(
        seed=0, options={"reset_cell": np.array([1, 1]), "goal_cell": np.array([7, 10])}
    )
    states = np.r_[seen["observation"], seen["desired_goal"]][None]
    assert world.start(np.array([[1, 1, 7, 10]]), rng) == pytest.approx(states, abs=0.5)
    for action in [(1.0, 0.0)] * 8 + [(-0.5, -1.0)] * 8:  # to top speed, and into walls
        states = world.step(states, np.array([action]), rng).states
        for _ in range(10):
            seen = env.step(np.array(action))[0]
        assert states[0, :4] == pytest.approx(seen["observation"], abs=1e-4)


def test_runs_that_are_finished_or_claimed_are_left_alone(tmp_path):
    csv, runs, trained = tmp_path / "runs.csv", [Run("wide", "dr", seed) for seed in range(3)], []

    def curve(run):
        trained.append(run.seed)
        if run.seed == 0:
            fill(csv, runs[:2], curve)  # as another process would, meanwhile
        return pd.DataFrame({"steps": [1, 2]})

    fill(csv, runs, curve)
    fill(csv, runs, curve)
    assert trained == [0, 1, 2]
    assert pd.read_csv(csv)["seed"].tolist() == [0, 0, 1, 1, 2, 2]


def test_a_difference_of_rates_stays_within_one():
    best, worst = pd.Series([1, 1, 0.9]), pd.Series([0.0, 0, 0])
    low = ttest_ind(best, worst, equal_var=False).confidence_interval().low
    assert tables.welch_interval(best, worst) == pytest.approx((low, 1))
    assert tables.welch_interval(worst, best) == pytest.approx((-1, -low))


def test_the_summary_of_hand_made_curves():
    curves = {
        "uniform": [(0.1, 0.4), (0.1, 0.5), (0.1, 0.6)],
        "frontier": [(0.3, 0.7), (0.5, 0.9)],
        "plr": [(0.1, 0.2)],
    }
    results = pd.DataFrame(
        {"task": "wide", "method": method, "seed": seed, "steps": steps, "test": score}
        for method, seeds in curves.items()
        for seed, curve in enumerate(seeds)
        for steps, score in zip((100, 200), curve, strict=True)
    ).assign(seconds=12, evaluation_seconds=2, curriculum_seconds=1)
    rows = tables.summary(results).set_index("method")
    interval = ttest_ind([0.7, 0.9], [0.4, 0.5, 0.6], equal_var=False).confidence_interval()
    assert rows.loc["frontier", ["low", "high"]].tolist() == pytest.approx(list(interval))
    assert rows["reaches"].tolist() == pytest.approx([0.625, 1, np.nan], nan_ok=True)
    assert "| wide | uniform | 3 | 0.500 ± 0.100 |  | 100% | 12 | 10% |" in tables.comparison(
        results
    )
    drawn = tables.curves_plot(results).axes[0].lines[0]
    assert drawn.get_ydata() == pytest.approx([0.4, 0.8])
