import subprocess
import sys
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

pytest.importorskip("stable_baselines3")

import dred
from experiments.outside import catalog, gate, learner, rivals, tables
from experiments.outside.run import Run, fill, train
from experiments.outside.task import Step, TaskEnv


class NoNoise:
    def normal(self, mean, deviation, shape):
        return np.zeros(shape)


def gate_step(position, velocity, force=(0, 0), centre=0, width=1, friction=0):
    state = np.array([[*position, *velocity, centre, width, friction]], float)
    step = gate.Gate().step(state, np.array([force], float), NoNoise())
    return step.states[0, :4], bool(step.rewards[0]), step.ended[0] and not step.rewards[0]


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
    return replace(task, envs=4, rollouts=2, ppo=ppo, episodes=4, final_episodes=4, **few)


def check_task(name, method="uniform"):
    task = catalog.load(name)
    sets = [task.train, task.validation, task.test]
    levels = [set(rows[task.features].itertuples(index=False)) for rows in sets]
    assert len(set.union(*levels)) == sum(map(len, levels))
    assert "difficulty" not in task.features
    curve = train(brief(name), method, seed=0, points=2)
    assert curve["steps"].tolist() == [0, 256, 512]
    assert (curve["test_worst"] <= curve["test"]).all()
    assert (curve["curriculum_seconds"] < curve["seconds"]).all()


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("narrow", "adr"),
        ("wide", "uniform"),
        ("mountain_car", "uniform"),
        ("dense_narrow", "alp_gmm"),
        ("dense_wide", "lp_acrl"),
        ("dense_friction", dred.methods.Frontier(uniform_share=0.5)),
        ("pendulum", "plr"),
    ],
)
def test_a_task_trains_and_holds_its_other_levels_out(name, method):
    check_task(name, method)


def test_methods_that_go_by_successes_are_left_out_of_dense_tasks():
    def applying(name):
        return {method for method in catalog.METHODS if catalog.applies(method, catalog.load(name))}

    assert applying("wide_rows") == {"frontier", "uniform", "plr", "syllabus_plr"}
    assert applying("wide") - applying("dense_wide") == {"adr"}
    assert applying("dense_wide") - applying("wide_rows") == {
        "dr",
        "alp_gmm",
        "lp_acrl",
        "vae_dred",
    }


def test_a_dense_gate_pays_by_distance_and_goes_on_at_the_goal():
    states = np.array([[0, y, 0, 0, 0, 1, 0] for y in (3, -3)] + [[4, 0.01, 0, -0.1001, 0, 1, 0]])
    step = gate.Gate(dense=True).step(states, np.zeros((3, 2)), NoNoise())
    assert step.rewards == pytest.approx(np.exp([-3.6, 0, -3]), 1e-4)
    assert step.ended.tolist() == [False, False, True]


def test_a_dense_episode_is_cut_short_and_has_no_flag():
    env = TaskEnv(replace(catalog.load("dense_narrow"), envs=1), seed=0)
    env.reset()
    (info,) = [env.step(np.array([[0.0, 10]])) for _ in range(100)][-1][3]
    assert info.pop("terminal_observation")[[1, 3, 6]] == pytest.approx([4, 150, 0], 1e-3)
    assert info == {"TimeLimit.truncated": True}


def test_a_score_is_the_discounted_return_of_each_level():
    class Countdown(gate.Gate):
        """Pays 1 for as many steps as the level's width."""

        def step(self, states, actions, rng):
            states = states - np.eye(7)[5]
            return Step(states, np.ones(len(states)), states[:, 5] == 0)

    task = replace(brief("dense_wide"), world=Countdown(), discount=0.5)
    model = learner.learner(task, TaskEnv(task, 0), seed=0)
    levels = pd.DataFrame({"centre": 0, "width": [3, 1, 2]})
    assert learner.scores(model, task, levels, episodes=7, seed=0).tolist() == [1.75, 1, 1.5]


def test_the_worst_tenth_is_a_mean_of_at_least_one_level():
    assert learner.worst_tenth(pd.Series(range(30, 0, -1))) == 2
    assert learner.worst_tenth(pd.Series([5, 3, 4])) == 3


def test_the_pendulum_is_gymnasiums():
    world, rng = catalog.load("pendulum").world, np.random.default_rng(0)
    env, states = gymnasium.make("Pendulum-v1").unwrapped, world.start(np.array([[0.6, 0.7]]), rng)
    env.state, env.m, env.l = states[0, :2], 0.6, 0.7
    for action in np.r_[np.full(30, 2.0), rng.uniform(-2, 2, 30)][:, None]:  # to top speed first
        states, rewards, _ = world.step(states, action[None], rng)
        seen, reward, *_ = env.step(action)
        assert [*world.observe(states)[0, :3], *rewards] == pytest.approx([*seen, reward], abs=1e-5)


def commanded(teacher, fastest):
    space, speeds = dred.Parameters({"speed": (0.0, fastest)}), pd.DataFrame({"speed": [1.0]})
    return dred.Curriculum(space, teacher, speeds, round_size=1)


def play(curriculum, pay, count=300):
    levels = curriculum.sample(count)
    curriculum.report(levels.ids, returns=pay(levels.data[:, 0]))
    return levels.data[:, 0]


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (100, -7)])
def test_lp_acrl_draws_by_each_cells_gain(unit, offset):
    rival = partial(rivals.LPACRL, cells=3, episodes=300, temperature=0.5)
    curriculum = commanded(rival, fastest=3.0)
    for returns in (np.array([2.0, 2, 2]), np.array([1.0, 2, 5])):
        assert curriculum.teacher.chances == pytest.approx([1 / 3] * 3)
        play(curriculum, lambda speeds, paid=returns: unit * paid[speeds.astype(int)] + offset)
    # Gains of -1, 0 and 3, over a range of 4 and a temperature of a half.
    chances = np.exp([-0.5, 0, 1.5]) / np.exp([-0.5, 0, 1.5]).sum()
    assert curriculum.teacher.chances == pytest.approx(chances)
    resumed = commanded(rival, fastest=3.0)
    resumed.load_state_dict(curriculum.state_dict())
    cells = resumed.sample(5000).data[:, 0].astype(int)
    assert np.bincount(cells) / 5000 == pytest.approx(chances, abs=0.02)


def test_the_commands_widen_when_tracking_passes_four_fifths():
    curriculum = commanded(partial(rivals.CommandRange, best_return=100), fastest=2.2)
    late = curriculum.sample(300)
    tops = [play(curriculum, partial(np.full_like, fill_value=paid)).max() for paid in (80, 81, 10)]
    curriculum.report(late.ids, returns=np.full(300, 99.0))  # of a narrower range
    tops += [play(curriculum, partial(np.full_like, fill_value=81)).max() for _ in range(4)]
    assert tops == pytest.approx([1, 1, 1.5, 1.5, 2, 2.2, 2.2], abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "checks"),
    [
        ("jumanji", "check_puzzles()"),
        ("gymnasium_robotics", "check_point_maze()"),
        ("mujoco", "check_runners()"),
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
        # Only the easiest boards are too few to hold any out.
        hardest = task.train["difficulty"].max()
        for rows in (task.train, task.validation, task.test):
            harder = rows["difficulty"][rows["difficulty"] > hardest / 2]
            assert harder.mean() == pytest.approx(0.75 * hardest + 0.5, rel=0.03)
        world, actions = task.world, np.arange(task.world.action_space.n)
        for board in task.train[task.train["difficulty"] == 1][task.features].to_numpy()[:5]:
            states = world.start(np.tile(board, (len(actions), 1)), rng)
            assert 0 < world.step(states, actions, rng).rewards.sum() <= 2


def check_runners():
    rng = np.random.default_rng(0)
    for name in ("cheetah", "hopper"):
        check_task(name, "legged_gym")
        world = catalog.load(name).world
        env, states = world.env, world.start(np.array([[0.5]]), rng)
        for action in rng.uniform(-1, 1, (20, *world.action_space.shape)):
            env.set_state(*np.split(states[0, :-1], 2))
            speed = env.step(action)[4]["x_velocity"]
            moved = env.state_vector()
            states, rewards, _ = world.step(states, action[None], rng)
            assert states[0] == pytest.approx([*moved, 0.5], abs=1e-4)
            assert rewards[0] == pytest.approx(np.exp(-2 * (speed - 0.5) ** 2), abs=1e-4)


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
    ).assign(
        test_worst=lambda rows: rows["test"] / 2,
        seconds=12,
        evaluation_seconds=2,
        curriculum_seconds=1,
    )
    rows = tables.summary(results).set_index("method")
    interval = ttest_ind([0.7, 0.9], [0.4, 0.5, 0.6], equal_var=False).confidence_interval()
    assert rows.loc["frontier", ["low", "high"]].tolist() == pytest.approx(list(interval))
    assert rows["reaches"].tolist() == pytest.approx([0.625, 1, np.nan], nan_ok=True)
    worst = rows.loc["frontier", ["worst_low", "worst_high"]]
    assert (2 * worst).tolist() == pytest.approx(list(interval))
    row = "| wide | uniform | 3 | 0.500 ± 0.100 |  | 0.250 |  | 100% | 12 | 10% |"
    assert row in tables.comparison(results)
    row = "| wide |  | 0.80 / 0.40 (2) | 0.50 / 0.25 (3) | 0.20 / 0.10 (1) |"
    assert row in tables.overview(results, dense=False)
    lead = f"{interval.low:+.2f} to {interval.high:+.2f}, uniform"
    assert f"| wide | 62% |  | {lead} |" in tables.leads(results)
    told = results.replace({"method": {"uniform": "ladder", "plr": "uniform"}})
    assert "ladder" not in tables.leads(told)
    drawn = tables.curves_plot(results).axes[0].lines[0]
    assert drawn.get_ydata() == pytest.approx([0.4, 0.8])
