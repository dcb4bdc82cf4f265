import math
from functools import partial

import numpy as np
import pytest
from helpers import assert_same_run, same, weights

import dred
from benchmarks.common import workspace
from dred.domains.boids.domain import ORIGINAL_LEVEL

ORIGINAL = {
    "observation": "original",
    "reward": "original",
    "max_accelerate": 0.005,
    "squash": True,
}


def flown(domain, boids, actions):
    """One step of the original's level, from boids that will arrive at the given places."""
    world = domain.simulator(1)
    world.reset(np.arange(1), dred.Levels.of(ORIGINAL_LEVEL[None]), np.arange(1))
    world.boids[0] = [(x - v * math.cos(h), y - v * math.sin(h), v, h) for x, y, v, h in boids]
    return world.step(np.array(actions, float)), world


def test_the_originals_reward_and_view_by_hand():
    boids = [
        (0.5, 0.5, 0.03, 0),
        (0.5, 0.55, 0.04, 1.5 * math.pi),
        (0.5, 0.555, 0.05, 0),
        (0.1, 0.1, 0.03, 0),
    ]
    step, world = flown(dred.Boids(4, **ORIGINAL), boids, np.zeros((4, 2)))
    near, far = math.exp(-2.5), math.exp(-2.75)
    assert step.shaped == pytest.approx([near + far, near - 0.1, far - 0.1, 0], abs=1e-6)
    assert world.observe()[0] == pytest.approx([0.525, 0.5, -0.25, 0.6], abs=1e-5)
    assert world.observe()[3].tolist() == [-1, 0, 0, 0]


def test_groups_have_their_own_actions_and_views():
    groups = {"ours": {"size": 1}, "theirs": {"size": 1, "max_rotate": 0.2, **ORIGINAL}}
    _, world = flown(
        dred.Boids(2, groups=groups), [(0.2, 0.2, 0.03, 0), (0.7, 0.7, 0.03, 0)], np.ones((2, 2))
    )
    bounded = math.tanh(1)
    expected = [
        (0.03 + 0.025 / 4, 0.1 * math.pi),
        (0.03 + 0.005 * bounded, 0.2 * math.pi * bounded),
    ]
    assert world.boids[0, :, 2:] == pytest.approx(np.array(expected))
    assert world.observe()[:, 0].tolist() == [0, -1]
    with pytest.raises(dred.DredError, match=r"set domain\.flock=2"):
        dred.Boids(groups=groups)


def test_the_original_can_be_typed_as_a_level():
    assert dred.Boids().parse("0.1 0.01 0.025 0.05 0.314159265 0").data[0] == pytest.approx(
        ORIGINAL_LEVEL
    )


def test_each_policy_learns_from_its_own_boids_alone():
    found = []
    for nudge in (0, 1):
        with workspace(
            "domain=boids domain.flock=3 student=team preset=smoke dataset.train=4"
        ) as parts:
            parts.domain = parts.catalog.domain
            team = parts.build("student")
        team.collect(partial(team.domain.random_levels, rng=np.random.default_rng(0)), ())
        team.rollout.advantages[0, 2::3] += nudge
        team.update(0)
        found.append([network.state_dict() for network in team.networks])
    assert [same(a, b) for a, b in zip(*found, strict=True)] == [True, True, False]


@pytest.mark.parametrize("student", ["team", "evolution"])
def test_they_resume_and_are_traced(cli, student):
    line = f"train domain=boids domain.flock=3 domain.steps=8 student={student} method=plr"
    cli(f"{line} xpid=whole")
    dred.train(
        overrides=cli.arguments(f"{line} xpid=cut")[1:], callbacks=[lambda r: r["update"] < 3]
    )
    early = weights("runs/cut")
    cli(f"{line} xpid=cut")
    assert_same_run("runs/whole", "runs/cut")
    assert not same(early, weights("runs/cut"))
    played = dred.trace(dred.load_agent("runs/cut"), dred.Levels.of(ORIGINAL_LEVEL[None]))
    assert (len(played.states), played.rewards.shape, played.actions.shape) == (
        9,
        (8, 3),
        (8, 3, 2),
    )


def test_evolution_beats_its_untrained_self(cli):
    cli(
        "train domain=boids domain.steps=24 student=evolution method=uniform",
        "updates=40",
        "held_out_first=true",
        "xpid=r",
    )
    latest = dred.Run("runs/r").latest
    assert latest["held_out_return"] > latest["untrained_return"] + 0.03
