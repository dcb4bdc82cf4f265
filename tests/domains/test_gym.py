import signal
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from helpers import assert_same_run, in_child, same, signal_after, student
from PIL import Image

import dred
from dred import GymDomain, check_domain
from dred import gym as _registered  # noqa: F401
from dred.core.playing import play_out
from dred.nn.inference import stepper
from dred.spaces.kinds import Choice, Log

POLES = "domain=gym domain.env=CartPole-v1 domain.solved_at=15 dataset.path=poles.csv"


class Lamp(gymnasium.Env):
    """Press the button on the side that is lit. The picture alone shows which."""

    observation_space = spaces.Dict(
        a_dial=spaces.Discrete(3),
        picture=spaces.Box(0, 255, (16, 16, 3), np.uint8),
        words=spaces.Text(9),
    )
    action_space = spaces.MultiDiscrete([2, 2], start=[1, 0])
    glare = 255

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        return self.look(), {}

    def look(self):
        picture = np.zeros((16, 16, 3), np.uint8)
        picture[:, 8 * self.side : 8 * self.side + 8] = self.glare
        return {"a_dial": 1, "picture": picture, "words": "press"}

    def step(self, action):
        return self.look(), float(action[0] == 1 + self.side), True, False, {}


@pytest.fixture
def poles(cli, rng):
    table = pd.DataFrame(
        {
            "length": rng.uniform(0.3, 1, 12),
            "gravity": 9.81,
            "site": "north",
            "Split": ["train"] * 8 + ["Test"] * 4,
        }
    )
    table.to_csv("poles.csv", sep=";", decimal=",")
    return table


@pytest.mark.parametrize(
    "domain",
    [
        GymDomain("CartPole-v1", {"length": (0.1, 2)}),
        GymDomain("Pendulum-v1", {"m": (0.5, 2)}, max_steps=20),
        GymDomain(Lamp, {"glare": (9, 255)}, integers=("glare",)),
        GymDomain(
            "CartPole-v1",
            {"kinematics_integrator": Choice("euler", "other"), "tau": Log(0.01, 0.1)},
        ),
    ],
    ids=["box", "continuous", "dict", "kinds"],
)
def test_contract(domain):
    check_domain(domain)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CartPole-v1", {"length": 1.5}),
        ("Pendulum-v1", {"m": 0.5, "g": 3.0}),
        ("FrozenLake-v1", {}),
        ("MiniGrid-DoorKey-5x5-v0", {}),
    ],
)
def test_steps_equal_gymnasiums_own(name, values, rng):
    domain = GymDomain(name, list(values), max_steps=30)
    level = dred.Levels.of(np.array([list(values.values()) or [7]]))
    simulator, env = domain.simulator(1), gymnasium.make(name, max_episode_steps=30)
    vars(env.unwrapped).update(values, polemass_length=0.1 * 1.5)
    simulator.reset(np.arange(1), level, np.array([7 if values else 99]))
    seen, ended = env.reset(seed=7)[0], False
    while not ended:
        ours = domain.gym_observations(simulator.observe())
        assert np.array_equal(
            *((ours["image"][0], seen["image"]) if isinstance(seen, dict) else (ours[0], seen))
        )
        action = (
            rng.uniform(-1, 1, (1, 1)).astype(np.float32)
            if domain.spaces.continuous
            else rng.integers(0, 2, 1)
        )
        seen, reward, *ends, _ = env.step(2 * action[0] if domain.spaces.continuous else action[0])
        step, ended = simulator.step(action), any(ends)
        assert [step.reward[0], step.terminated[0], step.truncated[0]] == [reward, *ends]


def test_an_episode_that_cannot_be_replayed_is_cut_short(rng):
    domain = GymDomain(
        "CartPole-v1",
        {"length": (0.5, 0.5)},
        apply=lambda env, _: setattr(env.unwrapped, "gravity", 50 * rng.random()),
    )
    first, second = domain.simulator(1), domain.simulator(1)
    first.reset(np.arange(1), domain.random_levels(1, rng), np.arange(1))
    first.step(np.zeros(1, int))
    second.load_state_dict(first.state_dict())
    assert [each.step(np.ones(1, int)).truncated[0] for each in (first, second)] == [False, True]


def test_a_table_through_every_command(cli, poles, no_figures):
    line = f"train {POLES} method=vae_dred"
    cli(line, "xpid=whole")
    assert (
        in_child(cli.arguments(line, "xpid=cut"), signal_after(3, signal.SIGKILL))
        == -signal.SIGKILL
    )
    cli(line, "xpid=cut")
    assert_same_run("runs/whole", "runs/cut")
    train = poles[:8]
    assert dred.Run("runs/cut").config["domain"]["parameters"]["length"] == [
        poles["length"].min(),
        poles["length"].max(),
    ]
    cli("eval xpid=whole gif=[0] baselines=true")
    assert pd.read_csv("results/model.csv")["xpid"].tolist() == ["whole"] * 4 + ["random"] * 4
    assert Image.open("results/whole_model_test_0.gif").n_frames > 5
    cli("report xpid=whole")
    cli(f"sample {POLES} n=50 out=new.csv")
    new = pd.read_csv("new.csv")
    assert (new["gravity"] == 9.81).all()
    assert new["length"].mean() == pytest.approx(train["length"].mean(), abs=0.15)
    cli("import domain=gym domain.env=CartPole-v1 source=poles.csv out=d")
    cli("export domain=gym domain.env=CartPole-v1 source=d out=back.parquet")
    assert pd.read_parquet("back.parquet")["length"].tolist() == poles["length"].tolist()


def test_every_kind_is_stored_with_a_run_and_a_dataset(cli, rng):
    kinds = "{tau:{log:[0.01,0.1]},kinematics_integrator:{choice:[other,euler]},"
    kinds += "force_mag:{whole:[5,9]}}"
    world = "domain=gym domain.env=CartPole-v1"
    domain = GymDomain(
        "CartPole-v1",
        {
            "tau": Log(0.01, 0.1),
            "kinematics_integrator": Choice("other", "euler"),
            "force_mag": range(5, 10),
        },
    )
    table = domain.to_frame(domain.random_levels(20, rng))
    table.to_csv("poles.csv", index=False)
    cli(f"train {POLES} method=vae_dred domain.parameters={kinds} updates=2 xpid=kinds")
    stored = dred.Run("runs/kinds").config["domain"]
    assert GymDomain(stored["env"], stored["parameters"]).identity() == domain.identity()
    cli(f"import {world} domain.parameters={kinds} source=poles.csv out=d")
    cli(f"export {world} source=d out=back.csv")
    assert pd.read_csv("back.csv").to_dict() == pd.read_csv("poles.csv").to_dict()
    turned = "{force_mag:null,tau:null}"
    assert "other parameters" in cli.fails(
        f"export {world} domain.parameters={turned} source=d out=x.csv"
    )


@pytest.mark.parametrize("method", ["accel", "sfl", "alp_gmm"])
def test_methods_without_data_train_from_python(cli, method):
    domain = GymDomain("CartPole-v1", {"length": (0.1, 2)})
    overrides = ["teacher.fit_every=10"] * (method == "alp_gmm")
    run = dred.train(domain=domain, method=method, preset="smoke", overrides=overrides)
    assert run.logs["level_length"].between(0.1, 2).all()


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("lenght\n1\n", "", "no number called lenght: did you mean length"),
        ("length\n1\nlong\n", "", "line 3: length is 'long'"),
        ("length;gravity\n1;1,000\n", "", "may mark thousands"),
        ("length,gravity\n1,\n", "", "line 2: gravity is ''"),
        ("seed\n1\n2\n", "method=el_dred", "are seeds"),
        ("seed\n1\n2\n", "method=vae_dred", "are seeds"),
        ("seed\n1\n", "domain.env=CartPol-v1", "cannot make CartPol-v1"),
    ],
)
def test_mistakes(cli, text, settings, message):
    Path("poles.csv").write_text(text)
    assert message in cli.fails(f"train {POLES} {settings}")


@pytest.mark.parametrize("method", ["vae_dred", "el_dred", "accel", "alp_gmm"])
def test_seeds_are_refused_a_generating_method_at_once(cli, method):
    refusal = "are seeds, which cannot be edited or generated: choose frontier, plr, robust_plr"
    line = f"train domain=gym domain.env=CartPole-v1 method={method}"
    assert refusal in cli.fails(line, "datasets_root=datasets", "pretrained_root=pretrained")
    assert not [*Path().glob("datasets/*validation"), *Path().glob("pretrained")]
    with pytest.raises(dred.DredError, match=refusal):
        dred.Curriculum(GymDomain("CartPole-v1"), method, [1, 2], steps=100)
    with pytest.raises(dred.DredError, match=r"a list of tasks, .*choose frontier, plr or uniform"):
        dred.Curriculum(levels=["a", "b"], method=method, steps=100)


def test_frontier_is_the_default_and_a_run_of_another_method_says_to_name_it(cli, poles):
    run = dred.train(domain=GymDomain("CartPole-v1"), preset="smoke", updates=1)
    assert run.config["method"] == "frontier"
    cli(f"train {POLES} method=uniform updates=1 xpid=old")
    refusal = cli.fails(f"train {POLES} updates=1 xpid=old")
    assert "the default here is frontier: give method=uniform to go on" in refusal
    assert "overwrite=true" in cli.fails(f"train {POLES} method=plr updates=1 xpid=old")


def test_a_stored_run_imports_only_trusted_code(cli, poles):
    Path("mine_apply.py").write_text(
        "def set_up(env, values): env.unwrapped.length = values['length']"
    )
    cli(f"train {POLES} method=plr updates=1 domain.apply=mine_apply.set_up")
    assert "pass trust=mine_apply" in cli.fails("eval")
    cli("eval trust=mine_apply")


def test_pixels_are_learned_from(rng):
    domain = GymDomain(Lamp)
    learner = student(domain, network={"encoder": "auto"}, ppo={"lr": 3e-3}, normalise=True)
    levels = domain.random_levels(100, rng)
    before = learner.score(levels, ()).returns.mean()
    for _ in range(12):
        learner.collect(lambda n: domain.random_levels(n, rng), ())
        learner.update(0.0)
    assert before < 0.7 < 0.9 < learner.score(levels, ()).returns.mean()


def test_normalisation_follows_the_data_and_stands_still_in_tests(rng):
    domain, seen = GymDomain("Pendulum-v1", max_steps=20), []
    learner = student(domain, normalise=True)
    for _ in range(3):
        learner.collect(lambda n: domain.random_levels(n, rng), ())
        seen.append(learner.rollout.observations.reshape(-1, 3))
        learner.update(0.0)
    moments, seen = learner.network.encoder.moments, np.concatenate(seen)
    assert moments.mean.numpy() == pytest.approx(seen.mean(0), abs=1e-5)
    assert moments.variance.numpy() == pytest.approx(seen.var(0), rel=1e-4)
    assert learner.scale.value > 10
    memory = learner.network.initial_memory(len(seen))
    torch.testing.assert_close(
        *(step(seen, memory) for step in (stepper(learner.network), learner.network.step)),
        atol=1e-5,
        rtol=0,
    )
    before = {name: weight.clone() for name, weight in learner.weights().items()}
    play_out(domain, learner.policy(), domain.random_levels(4, rng), np.arange(4))
    assert same(before, learner.weights())


@pytest.mark.parametrize(
    "name", sorted(key for key in gymnasium.registry if key.startswith("dred/"))
)
def test_our_worlds_pass_gymnasiums_checker(name, caves):
    data = {"dataset": caves} if "Cave" in name else {}
    check_env(gymnasium.make(name, render_mode="rgb_array", **data).unwrapped)
    envs = gymnasium.make_vec(name, num_envs=3, **data)
    envs.action_space.seed(0)
    assert envs.reset(seed=0)[0] in envs.observation_space
    for _ in range(70):
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_equals_gymnasiums_over_single_ones(mode, rng):
    ours = gymnasium.make_vec("dred/FrozenLake-v0", num_envs=3, autoreset_mode=mode, slippery=True)
    theirs = SyncVectorEnv(
        [lambda: gymnasium.make("dred/FrozenLake-v0", slippery=True)] * 3, autoreset_mode=mode
    )
    assert same(*(envs.reset(seed=[1, 2, 3])[0] for envs in (ours, theirs)))
    for actions in rng.integers(0, 4, (40, 3)):
        assert same(ours.step(actions)[:4], theirs.step(actions)[:4])
