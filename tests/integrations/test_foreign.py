"""Other people's models under `dred.evaluate`."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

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
