"""Other people's models under `dred.evaluate`."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import dred
from dred.integrations.sb3 import CurriculumVecEnv

BOX = gymnasium.spaces.Box(-1e3, 1e3, (2,))


class Echo(gymnasium.Env):
    """Pays each action, so that its return tells of everything that a model was shown."""

    observation_space, action_space = BOX, gymnasium.spaces.Box(-9, 9, (1,))
    size = 100.0

    def seen(self):
        return np.float32([self.size + self.time, self.time**2])

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.seen(), {}

    def step(self, action):
        self.time += 1
        return self.seen(), 100 * float(action[0]), self.time >= self.size / 25, False, {}

    def action_masks(self):
        return np.ones(2, bool)


class EchoOfParts(Echo):
    observation_space = gymnasium.spaces.Dict(a=BOX, b=BOX)

    def seen(self):
        return {"a": super().seen(), "b": -super().seen()}


SIZES = [100.0, 150.0, 225.0]
SETTINGS = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


def returns(model, kind=Echo):
    domain = dred.GymDomain(kind, {"size": (50.0, 300.0)})
    levels = domain.read_levels(np.array(SIZES))
    return dred.evaluate(model, domain=domain, datasets=levels, greedy=True)["return"].tolist()


@pytest.mark.parametrize(
    ("algorithm", "policy", "kind", "wrap"),
    [
        (PPO, "MlpPolicy", Echo, VecNormalize),
        (PPO, "MlpPolicy", Echo, lambda env: VecFrameStack(VecNormalize(env), 3)),
        (PPO, "MultiInputPolicy", EchoOfParts, lambda env: VecNormalize(VecFrameStack(env, 2))),
        (RecurrentPPO, "MlpLstmPolicy", Echo, lambda env: VecNormalize(VecFrameStack(env, 2))),
    ],
)
def test_a_model_scores_as_in_its_own_environment(algorithm, policy, kind, wrap, capsys):
    inner = make_vec_env(kind)
    env = wrap(inner)
    model = algorithm(policy, env, **SETTINGS).learn(32)
    scaler = model.get_vec_normalize_env()
    before = repr(scaler.normalize_obs(scaler.get_original_obs()))
    found = returns(model, kind)
    assert repr(scaler.normalize_obs(scaler.get_original_obs())) == before
    assert "warning" not in capsys.readouterr().err
    scaler.training, own = False, []
    for size in SIZES:
        inner.envs[0].unwrapped.size = size
        own.append(evaluate_policy(model, env, 1)[0])
    assert found == pytest.approx(own, abs=1e-3)
    assert min(np.abs(own)) > 0.1


def test_frames_are_stacked_inside_a_curriculum_too():
    curriculum = dred.Curriculum(dred.GymDomain(Echo, {"size": (50.0, 300.0)}), "dr")
    plain = VecFrameStack(make_vec_env(Echo), 2)
    inside = CurriculumVecEnv(VecFrameStack(make_vec_env(Echo), 2), curriculum)
    first, second = (returns(PPO("MlpPolicy", env, **SETTINGS)) for env in (plain, inside))
    assert first == second


def test_a_loaded_model_that_has_lost_its_wrappers_is_told(tmp_path, capsys):
    env = VecNormalize(make_vec_env(Echo))
    model = PPO("MlpPolicy", env, **SETTINGS).learn(16)
    model.save(tmp_path / "model")
    assert returns(PPO.load(tmp_path / "model", env=env)) == returns(model)
    assert "warning" not in capsys.readouterr().err
    returns(PPO.load(tmp_path / "model"))
    assert "trained under VecNormalize" in capsys.readouterr().err
    SAC("MlpPolicy", env, buffer_size=9, policy_kwargs={"net_arch": [2]}).save(tmp_path / "sac")
    returns(SAC.load(tmp_path / "sac"))
    assert "VecNormalize" in capsys.readouterr().err
    PPO("MlpPolicy", VecFrameStack(make_vec_env(Echo), 2)).save(tmp_path / "stacked")
    with pytest.raises(dred.DredError, match=r"shape \(4,\), and the domain gives \(2,\)"):
        returns(PPO.load(tmp_path / "stacked"))


def test_what_cannot_be_repeated_is_told(capsys):
    env = make_vec_env(Echo, wrapper_class=gymnasium.wrappers.NormalizeObservation)
    returns(PPO("MlpPolicy", env))
    assert "trained through NormalizeObservation" in capsys.readouterr().err
    domain = dred.GymDomain("CartPole-v1", max_steps=3)
    levels = domain.random_levels(1, np.random.default_rng(0))
    dred.evaluate(MaskablePPO("MlpPolicy", "CartPole-v1"), domain=domain, datasets=levels)
    assert "without action masks" in capsys.readouterr().err


def test_a_module_gets_observations_on_its_own_device():
    class Elsewhere(torch.nn.Linear):
        def forward(self, observations):
            given.add((observations.device.type, observations.dtype))
            return torch.ones(len(observations), 1, dtype=torch.bfloat16)

    given = set()
    found = returns(Elsewhere(2, 1, device="meta", dtype=torch.bfloat16))
    assert given == {("meta", torch.bfloat16)}
    assert found == [900 * size / 25 for size in SIZES]


class Twice(gymnasium.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


def test_wrappers_of_steps_and_wrappers_in_workers_are_told(capsys):
    returns(PPO("MlpPolicy", make_vec_env(Echo, wrapper_class=Twice)))
    assert "trained through Twice," in capsys.readouterr().err
    env = SubprocVecEnv([lambda: gymnasium.wrappers.NormalizeObservation(Echo())], "fork")
    returns(model := PPO("MlpPolicy", env))
    env.close()
    assert "trained through some ObservationWrapper," in capsys.readouterr().err
    assert len(returns(model)) == len(SIZES)


class OneDoor(Echo):
    """Pays only the one action that its mask allows."""

    action_space = gymnasium.spaces.Discrete(5)

    def action_masks(self):
        assert self.time < self.size / 25
        return np.arange(5) == (self.time + self.size / 25) % 5

    def step(self, action):
        paid = float(self.action_masks()[action])
        seen, _, *rest = super().step([0])
        return seen, paid, *rest


def test_a_maskable_model_gets_each_environments_masks(capsys):
    model, sizes = MaskablePPO("MlpPolicy", OneDoor()), np.arange(50, 400, 25)
    rows = dred.evaluate(model, domain=dred.GymDomain(OneDoor, ["size"]), datasets=sizes)
    assert rows["return"].tolist() == (sizes / 25).tolist()
    assert "warning" not in capsys.readouterr().err


def test_a_module_is_evaluated_in_its_evaluation_mode_and_left_as_it_was():
    class Net(torch.nn.Sequential):
        act = None  # as many models have

    torch.manual_seed(0)
    net = Net(torch.nn.BatchNorm1d(2), torch.nn.Dropout(), torch.nn.Linear(2, 1))
    net[2].eval()
    found = returns(net)
    assert [part.training for part in net] == [True, True, False]
    assert not net[0].running_mean.any()
    assert found == returns(net.eval())


@pytest.mark.parametrize("kind", ["DQN", "function"])
def test_random_agents_repeat_and_leave_the_hosts_generators(kind):
    def state():
        return torch.get_rng_state().tolist(), np.random.get_bit_generator().state["state"]["pos"]

    def guess(seen):
        return torch.randint(2, (len(seen),))

    agent = guess if kind == "function" else DQN("MlpPolicy", "CartPole-v1", buffer_size=9)
    before, domain = state(), dred.GymDomain("CartPole-v1")
    first, second = (dred.evaluate(agent, domain=domain, datasets=range(4)) for _ in range(2))
    assert first.equals(second)
    assert state() == before


def test_a_functions_actions_beyond_its_range_are_told(capsys):
    for action, told in ((1, 0), (5, 1)):
        returns(lambda seen, action=action: np.full(len(seen), action))
        assert capsys.readouterr().err.count("rescale them") == told


def test_an_algorithm_that_trains_by_evaluating_is_refused():
    curriculum = dred.Curriculum(dred.GymDomain(Echo, {"size": (50.0, 300.0)}), "dr")
    env = CurriculumVecEnv(make_vec_env(Echo), curriculum)
    with pytest.raises(dred.DredError, match="ARS has no collect_rollouts"):
        ARS("LinearPolicy", env).learn(9, callback=env.callback)


def test_other_arguments_of_an_unregistered_environment_are_told(capsys):
    class Windy(Echo):
        def __init__(self, wind=False, size=100.0, seed=0):
            self.wind, self.size, self.seed = wind, size, seed

    curriculum = dred.Curriculum(dred.GymDomain(lambda: Windy(True), {"size": (50.0, 99.0)}), "dr")
    CurriculumVecEnv(make_vec_env(lambda: Windy(False, 50.0, 1)), curriculum)
    assert "by wind=False for True:" in capsys.readouterr().err


def test_episodes_that_end_with_a_life_are_told(capsys):
    curriculum = dred.Curriculum(dred.GymDomain(Echo), "dr")
    CurriculumVecEnv(make_vec_env(Echo, wrapper_class=EpisodicLifeEnv), curriculum)
    assert "EpisodicLifeEnv ends an episode without a reset" in capsys.readouterr().err
