from functools import partial

import gymnasium
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import dred


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        (CartPoleEnv, "CartPoleEnv is no domain: register the environment"),
        (gymnasium.make("CartPole-v1").unwrapped, "CartPoleEnv is no domain"),
        (dred.GymDomain(CartPoleEnv), "by its id: register it with gymnasium.register"),
        ("CartPole-v1", "domain=gym domain.env=CartPole-v1"),
        (dred.Maze, r"Maze is a class: give an object, Maze\(...\)"),
    ],
)
def test_train_says_how_to_give_it_an_environment(cli, domain, message):
    with pytest.raises(dred.DredError, match=message):
        dred.train(domain=domain)


@pytest.mark.parametrize(
    "call", [dred.sample, dred.generate, dred.Curriculum, partial(dred.evaluate, len)]
)
@pytest.mark.parametrize("given", [CartPoleEnv, gymnasium.make("CartPole-v1"), gymnasium.make])
def test_no_call_takes_an_environment_for_a_domain(cli, call, given):
    with pytest.raises(dred.DredError, match=r"is no domain: .*dred\.GymDomain"):
        call(domain=given)


def test_a_gym_domain_takes_no_environment_that_is_made_already():
    with pytest.raises(dred.DredError, match="give an id, a class or a function"):
        dred.GymDomain(gymnasium.make("CartPole-v1"))


def test_train_takes_a_domain_of_parameters(cli):
    domain = dred.GymDomain("CartPole-v1", dred.Parameters({"length": dred.Log(0.2, 1)}))
    run = dred.train(domain=domain, method="dr", preset="smoke", updates=1)
    assert run.config["domain"]["parameters"] == {"length": {"log": [0.2, 1]}}
