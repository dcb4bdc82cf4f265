"""A level reaches its environment as it was typed, or the user is told."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

import dred
from dred import DredError, GymDomain, Levels
from dred.core.protocols import Bounded, Editable, require
from dred.domains.gym.solved import verdict
from dred.spaces.kinds import Choice, Log
from dred.spaces.parameters import Parameters


class Track(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, radius=1.0):
        self.radius, self.area = radius, 3 * radius**2
        self.size, self.windy, self.terrain, self.laps = 1.0, False, "sand", 2
        self.paint, self.bumps, self.options = 0.5, np.zeros((2, 2), int), {"grip": 0.1}
        self.drawn = 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.drawn = self.np_random.uniform(0, 2)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        info = {"seen": (self.size, self.windy, self.terrain, self.laps)}
        return np.zeros(1, np.float32), self.area + self.radius + self.drawn, True, False, info


def started(domain, *numbers):
    env = domain.make()
    for seed in range(2):
        env.reset(seed=seed, options={"level": Levels.of(np.array([numbers], float))})
    return env


def set_all(env, values):
    vars(env.unwrapped).update(values)


@pytest.mark.parametrize("apply", [None, set_all])
def test_a_tables_columns_arrive_as_typed(apply, tmp_path, capsys):
    path = tmp_path / "sheet.csv"
    path.write_text("size,windy,terrain,laps,split\n0.5,TRUE,mud,3,train\n0.5,FALSE,ice,4,test\n")
    domain = GymDomain(Track, apply=apply).adopt(path)
    seen = [started(domain, *level).step(0)[4]["seen"] for level in domain.space.adopted.data]
    assert repr(seen) == "[(0.5, True, 'mud', 3), (0.5, False, 'ice', 4)]"
    assert domain.space.adopted.info["split"].tolist() == ["train", "test"]
    assert not capsys.readouterr().err


def test_a_switch_of_ones_and_zeros_stays_a_switch(rng):
    for domain in (
        GymDomain(Track).adopt(pd.DataFrame({"Windy": [0, 1]})),
        GymDomain(Track, {"windy": (0, 1)}),
    ):
        items = domain.space.items(domain.random_levels(30, rng))
        assert {repr(item["windy"]) for item in items} == {"False", "True"}


def test_a_column_that_is_not_set_is_named_once(capsys):
    table = pd.DataFrame({"size": [1.5, 1.5], "surface": ["ice", "mud"]})
    GymDomain(Track).adopt(table).read_levels(table)
    said = capsys.readouterr().err
    assert said.count("surface will not be set") == 1


@pytest.mark.parametrize("apply", [None, set_all])
def test_a_value_that_the_reset_draws_anew_holds_and_is_named(apply, capsys):
    assert started(GymDomain(Track, {"drawn": (7, 8)}, apply=apply), 7.5).unwrapped.drawn == 7.5
    assert capsys.readouterr().err.count("reset changes drawn") == 1


@pytest.mark.parametrize(
    ("env", "name", "value", "message"),
    [
        (Track, "radius", 2, "area will not follow radius"),
        (Track, "paint", 2, "paint made no difference"),
        (Track, "size", 2, ""),
        (Track, "options.grip", 2, "options.grip made no difference"),
        (Track, "bumps[1,0]", 2, ""),
        ("Pendulum-v1", "max_torque", 3, "max_torque above 2 does nothing"),
        ("Pendulum-v1", "max_torque", 1, ""),
        ("Acrobot-v1", "LINK_LENGTH_2", 2, "LINK_LENGTH_2 made no difference"),
        ("Acrobot-v1", "LINK_MASS_2", 2, ""),
        ("MountainCarContinuous-v0", "max_action", 2, "action_space will not follow"),
        ("CartPole-v1", "masscart", 2, ""),
        ("LunarLander-v3", "wind_power", 2, "wind_power does nothing without wind"),
    ],
)
def test_a_value_with_no_effect_is_named(env, name, value, message, capsys):
    started(GymDomain(env, {name: (0, 9.5)}), value)
    said = capsys.readouterr().err
    assert said.count("\n") == bool(message)
    assert message in said


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"bumps[0,0]": (0.5, 0.5)}, "cannot set bumps.* holds"),
        ({"bumps": (0, 1)}, r"such as bumps\[1,1\]"),
        ({"terrain": (0, 1)}, "Choice of texts"),
        ({"size": Choice("big")}, "not text"),
        ({"windy": (0, 5)}, "true or false"),
    ],
)
def test_a_value_that_cannot_be_set_is_refused(parameters, message):
    with pytest.raises(DredError, match=message):
        started(GymDomain(Track, parameters), 0.5)


def test_a_misspelt_integer_is_refused():
    with pytest.raises(DredError, match="`integers` names lap"):
        GymDomain(Track, integers=("lap",)).adopt({"laps": [1, 2]})
    with pytest.raises(DredError, match="`integers` names lap"):
        GymDomain(Track, {"laps": (1, 2)}, integers=("lap",)).make()


@pytest.mark.parametrize("apply", [None, set_all])
def test_cartpole_obeys_the_equations_of_its_level(apply):
    pole, cart, length = 1.5, 0.7, 0.9
    domain = GymDomain("CartPole-v1", ["masspole", "masscart", "length"], apply=apply)
    env = started(domain, pole, cart, length)
    env.unwrapped.state = np.zeros(4)
    env.step(1)
    # Newton's laws for a cart and an upright rod at rest, pushed with 10 N.
    inertia = [[cart + pole, pole * length], [pole * length, 4 / 3 * pole * length**2]]
    assert env.unwrapped.state[[1, 3]] / 0.02 == pytest.approx(np.linalg.solve(inertia, [10, 0]))


def test_a_column_chooses_cartpoles_integrator():
    domain = GymDomain("CartPole-v1").adopt({"kinematics_integrator": ["euler", "semi-implicit"]})
    for level, moves_at_once in zip(domain.space.adopted.data, (False, True), strict=True):
        env = started(domain, *level)
        env.unwrapped.state = np.zeros(4)
        assert (env.step(1)[0][0] > 0) == moves_at_once


def test_derived_values_follow_in_an_environment_that_was_changed_when_made():
    def heavy():
        env = gymnasium.make("CartPole-v1")
        env.unwrapped.masspole = 0.5
        return env

    env = started(GymDomain(heavy, ["length"]), 0.8).unwrapped
    assert (env.total_mass, env.polemass_length) == (1.5, 0.4)


@pytest.mark.parametrize("inside", [False, True])
def test_an_apply_that_sets_only_the_wrapper_is_named(inside, capsys):
    def apply(env, values):
        env.length = env.note = values["length"]
        if inside:
            env.unwrapped.length = values["length"]

    started(GymDomain("CartPole-v1", ["length"], apply=apply), 0.8)
    said = capsys.readouterr().err
    assert said.count("\n") == said.count("set env.unwrapped.length") == 1 - inside


@pytest.mark.parametrize(("kind", "told"), [((1, 4), 1), ((0.5, 4), 0), (range(1, 5), 0)])
def test_fractions_for_a_count_are_named(kind, told, capsys):
    started(GymDomain(Track, {"laps": kind}), 2)
    assert capsys.readouterr().err.count("laps was a whole number") == told


class Shaped(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, *ends, info = self.env.step(action)
        return seen, reward + 1, *ends, info | {"task_reward": reward}


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (gymnasium.wrappers.NormalizeObservation, "NormalizeObservation starts its statistics"),
        (gymnasium.wrappers.NormalizeReward, "NormalizeReward starts its statistics"),
        (Shaped, "task_reward"),
    ],
)
def test_a_domains_wrapper_that_distorts_evaluation_is_named_once(wrapper, message, capsys):
    domain = GymDomain(lambda: wrapper(Track()))
    dred.evaluate(lambda seen: [0] * len(seen), domain=domain, datasets=[range(2), range(2, 4)])
    assert capsys.readouterr().err.count(message) == 1


def test_a_derived_value_that_the_user_sets_is_kept():
    domain = GymDomain("CartPole-v1", ["masspole", "total_mass"])
    assert started(domain, 0.5, 1.1).unwrapped.total_mass == 1.1


def test_seeds_claim_no_ability_that_they_lack():
    seeds, poles = GymDomain("CartPole-v1"), GymDomain("CartPole-v1", {"length": np.arange(1, 3)})
    for ability in (Editable, Bounded):
        assert require(poles, ability, "this") is poles.space
        with pytest.raises(DredError, match="are seeds"):
            require(seeds, ability, "this")


def test_identity_tells_environments_and_parameters_apart():
    ranges = {"m": (1, 2), "l": (1, 2)}
    domains = [
        GymDomain("Pendulum-v1", Parameters(ranges)),
        GymDomain("Pendulum-v1", dict(reversed(ranges.items()))),
        GymDomain("Pendulum-v1", ranges | {"m": Log(1, 2)}),
        GymDomain("Pendulum-v1", ranges, env_kwargs={"g": np.float32(3)}),
        GymDomain("Pendulum-v1"),
        GymDomain("CartPole-v1"),
    ]
    identities = [domain.identity() for domain in domains]
    assert [identities.count(identity) for identity in identities] == [1] * 6
    assert GymDomain("Pendulum-v1", ranges).identity() == identities[0]


def test_lambdas_travel_to_workers():
    domain = GymDomain(
        lambda: Track(2.0), {"size": (2, 3)}, apply=lambda env, values: set_all(env, values)
    )
    envs = AsyncVectorEnv([pickle.loads(pickle.dumps(domain)).make])
    try:
        envs.set_attr("prepare", domain.prepare)
        envs.set_attr("next_level", [Levels.of(np.array([[2.5]]))])
        envs.reset(seed=0)
        assert envs.get_attr("size") == (2.5,)
    finally:
        envs.close()


def test_a_vector_environment_cannot_write_into_the_classs_metadata():
    (env,) = SyncVectorEnv([GymDomain("CartPole-v1").make]).envs
    env.metadata["written"] = True  # as Gymnasium 1.1 to 1.3 do
    assert "written" not in env.unwrapped.metadata


def test_a_reward_may_be_an_array_of_one():
    class Pushed(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            return action, action * 0.9, True, False, {}

    domain = GymDomain(Pushed, solved_at=0.9)
    simulator = domain.simulator(2)
    simulator.reset(np.arange(2), Levels.of(np.array([[3], [4]])), np.arange(2))
    step = simulator.step(np.array([[1.0], [0.5]]))
    assert step.reward.tolist() == pytest.approx([0.9, 0.45])
    assert step.solved.tolist() == [True, False]


@pytest.mark.parametrize(
    ("info", "said"),
    [
        ({}, None),
        ({"success": np.float32(1)}, True),
        ({"is_success": np.False_, "success": True}, False),
        ({"is_success": None, "success": np.ones(1)}, True),
    ],
)
def test_verdict(info, said):
    assert verdict(info) is said


@pytest.mark.parametrize("game", ["Pong", "Seaquest"])
def test_an_atari_rom_is_loaded_once_and_plays_as_if_reloaded(game, monkeypatch, rng):
    ale_py = pytest.importorskip("ale_py")
    ours, theirs = GymDomain(f"ALE/{game}-v5").make(), gymnasium.make(f"ALE/{game}-v5")
    loads, load = [], ale_py.AtariEnv.load_game
    monkeypatch.setattr(ale_py.AtariEnv, "load_game", lambda env: (loads.append(env), load(env)))
    for seed in (1, 2, 3):
        first = ours.reset(options={"level": Levels.of(np.array([[seed]]))})[0]
        assert np.array_equal(first, theirs.reset(seed=seed)[0])
        for action in rng.integers(0, 6, 80):
            (seen, *rest), (expected, *others) = ours.step(action), theirs.step(action)
            assert np.array_equal(seen, expected)
            assert rest == others
    stores_otherwise = ale_py.__version__.startswith("0.11.")
    assert loads.count(ours.unwrapped) == 1 or stores_otherwise


class Physics(gymnasium.Wrapper):
    """Notes, at each step, the values that the physics engine itself has."""

    seen = set()  # noqa: RUF012

    def step(self, action):
        inner = self.unwrapped
        if hasattr(inner, "world"):
            self.seen.add((inner.world.gravity[1], inner.wind_power * inner.enable_wind))
        else:
            cart, both = inner.model.body_mass[1], inner.model.body_subtreemass[1]
            self.seen.add((inner.model.opt.gravity[2], round(both - cart, 9)))
        return self.env.step(action)


WORLDS = {
    "LunarLander-v3": (
        "Box2D",
        "gravity,enable_wind,wind_power,split\n-3.5,TRUE,5,train\n-11,FALSE,7,train\n-6,TRUE,9,test",
        [(-3.5, 5), (-11, 0), (-6, 9)],
    ),
    "InvertedPendulum-v5": (
        "mujoco",
        "model.opt.gravity[2],model.body_mass[2],split\n-3.5,1.5,train\n-11,8,train\n-6,3,test",
        [(-3.5, 1.5), (-11, 8), (-6, 3)],
    ),
}


@pytest.mark.parametrize("name", WORLDS)
def test_the_physics_has_the_level_in_training_and_in_evaluation(name, cli, monkeypatch):
    from dred.integrations import CurriculumVectorEnv

    module, table, levels = WORLDS[name]
    pytest.importorskip(module)
    Path("levels.csv").write_text(table)
    make = gymnasium.make
    monkeypatch.setattr(gymnasium, "make", lambda *a, **k: Physics(make(*a, **k)))

    monkeypatch.setattr("dred.domains.gym.trials.problems", lambda *_: [])  # they mix the rows

    def seen():
        found, Physics.seen = Physics.seen, set()
        return found

    seen()
    cli(
        f"train domain=gym domain.env={name} domain.max_steps=5 dataset.path=levels.csv "
        "method=uniform updates=2 held_out_interval=0 screenshot_interval=0 xpid=run",
    )
    assert seen() == set(levels[:2])
    assert "warning" not in cli.err
    curriculum = dred.Curriculum(GymDomain(name, max_steps=5), "uniform", "levels.csv")
    envs = CurriculumVectorEnv(SyncVectorEnv([curriculum.domain.make] * 4), curriculum)
    envs.reset(seed=0)
    for _ in range(30):
        envs.step(envs.action_space.sample())
    assert seen() == set(levels[:2])
    dred.evaluate("runs/run")
    assert levels[2] in (evaluated := seen())
    assert evaluated <= set(levels)
