"""Trial episodes name the parameters that do nothing, and leave everything else alone."""

import pickle
import random

import gymnasium
import numpy as np
import pytest
import torch

import dred
from dred import GymDomain, Levels


class Walk(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(21)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.distance, self.grip, self.gust, self.is_windy, self.turn = 3, 1.0, 0.0, False, 0.0
        self.fuel, self.zoom, self.prize = 9.0, 2.0, 1.0
        self.tank, self.pixels, self.payment = self.fuel, 100 * self.zoom, 10 * self.prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.tank = 0, self.fuel
        return self.place, {}

    def step(self, action):
        self.place += int(action)
        won = self.place >= self.distance
        cost = max(self.grip, 1) + self.gust * self.is_windy + self.turn % 360 - self.tank
        return self.place, (self.payment if won else 0) + self.zoom - cost, won, False, {}

    def render(self):
        return np.zeros((int(self.pixels), int(self.pixels), 3))


class Noisy(Walk):
    """Draws from every global generator."""

    def step(self, action):
        place, reward, *rest = super().step(action)
        torch.rand(1)
        return place, reward + random.random() + np.random.random(), *rest  # noqa: NPY002


def set_all(env, values):
    vars(env.unwrapped).update(values)


def said_on(domain, capsys):
    env = domain.make()
    for level in (levels := domain.random_levels(2, np.random.default_rng(1))).data:
        env.reset(seed=0, options={"level": Levels(level[None], levels.ids[:1])})
    return capsys.readouterr().err.splitlines()


@pytest.mark.parametrize("apply", [None, set_all])
@pytest.mark.parametrize(
    "env", [Walk, Noisy, lambda: gymnasium.wrappers.RecordEpisodeStatistics(Walk())]
)
def test_a_value_that_is_read_to_no_effect_is_named(env, apply, capsys):
    space = {"distance": range(2, 10), "grip": (0.1, 0.9), "gust": (1.5, 2)}
    first, second = said_on(GymDomain(env, space, apply=apply, max_steps=20), capsys)
    assert "grip made no difference between 0.1 and 0.9" in first
    assert "gust made no difference between 1.5 and 2.0" in second


def test_a_single_value_is_compared_with_the_environments_own(capsys):
    (line,) = said_on(GymDomain(Walk, {"gust": (0.5, 0.5), "grip": (2.5, 2.5)}), capsys)
    assert "gust made no difference between 0.5 and 0.0" in line


@pytest.mark.parametrize(
    ("env", "space"),
    [
        (Walk, {"distance": range(15, 21)}),
        (Walk, {"gust": (0, 2.5), "is_windy": bool}),
        (Walk, {"turn": (0, 360)}),
        (Walk, {"fuel": (1, 2.5), "zoom": (1, 2.5)}),
        ("CartPole-v1", {"length": (0.2, 1), "masspole": (0, 0.5), "gravity": (5, 15)}),
        ("CartPole-v1", {"theta_threshold_radians": (0.1, 0.4), "force_mag": (5, 15)}),
        ("Pendulum-v1", {"m": (0.5, 2), "l": (0.5, 2), "max_torque": (1, 2)}),
        ("Pendulum-v1", {"max_speed": range(6, 11)}),
        ("MountainCar-v0", {"force": (0.001, 0.002), "max_speed": (0.02, 0.07)}),
        ("Acrobot-v1", {"LINK_MASS_1": (0.5, 2), "LINK_LENGTH_1": (0.5, 2)}),
        (
            "LunarLander-v3",
            {
                "gravity": (-11.9, -5),
                "wind_power": dred.Log(1, 20),
                "turbulence_power": (0.1, 2),
                "enable_wind": bool,
            },
        ),
    ],
)
def test_a_value_that_has_an_effect_is_not_named(env, space, capsys):
    assert said_on(GymDomain(env, space), capsys) == []


def test_trials_take_only_the_values_of_a_tables_training_rows(capsys):
    table = {"gust": [1.5, 2.5, 4.5] * 10, "is_windy": [True] + [False] * 29}
    table["split"], given = ["train", "train", "test"] * 10, set()

    def apply(env, values):
        given.add(values["gust"])
        set_all(env, values)

    GymDomain(Walk, apply=apply).adopt(table).prepare(Walk(), np.array([1.5, 0]))
    assert given == {1.5, 2.5}
    assert not capsys.readouterr().err


def test_a_value_worked_out_once_is_named_though_only_a_rare_step_reads_it(capsys):
    (line,) = said_on(GymDomain(Walk, {"distance": range(15, 21), "prize": (1, 2.5)}), capsys)
    assert "payment will not follow prize" in line


def test_trials_leave_every_random_generator_as_it_was(capsys):
    def draws(is_tried):
        random.seed(5), np.random.seed(5), torch.manual_seed(5), Walk.action_space.seed(5)  # noqa: NPY002
        if is_tried:
            assert said_on(GymDomain(Noisy, {"grip": (0.1, 0.9)}), capsys)
        actions = [Walk.action_space.sample() for _ in range(30)]
        return random.random(), np.random.random(), torch.rand(1).item(), actions  # noqa: NPY002

    assert draws(True) == draws(False)


def test_parameters_that_show_at_once_cost_a_few_steps_of_another_environment(capsys):
    steps = []

    def counted():
        env = gymnasium.make("CartPole-v1")
        return gymnasium.wrappers.TransformReward(env, lambda r: steps.append(env) or r)

    env = GymDomain(counted, {"length": (0.2, 1), "gravity": (5, 15)}).make()
    env.reset(options={"level": Levels.of([[0.5, 9.0]])})
    assert len(steps) == 4 + 1 + 1
    assert env.unwrapped is not steps[0].unwrapped


def test_workers_do_not_repeat_the_trials(capsys):
    domain = GymDomain(Walk, {"grip": (0.1, 0.9)})
    copies = [pickle.loads(pickle.dumps(domain.prepare)) for _ in range(2)]
    assert "grip" in capsys.readouterr().err
    for prepare in copies:
        prepare(Walk(), np.array([0.5]))
    assert not capsys.readouterr().err
