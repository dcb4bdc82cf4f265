"""Each teacher moves its levels where it should, as a disabled one does not.

The student is scripted, so that the tests are quick and say nothing about PPO.
"""

import numpy as np
import pytest

from dred import Episodes, History
from dred.config.jobs import compose
from dred.config.trainers import make_curriculum
from dred.config.workspace import Workspace
from dred.curriculum.scores import find_score
from dred.nn.kernels.advantages import gae, negative_advantages


def test_mna_by_hand():
    rewards, values = np.array([[0], [0], [0.6], [0]]), np.array([[0.5], [0.8], [0.2], [0.3]])
    ends = np.array([[False], [False], [True], [True]])
    errors = gae(rewards, values, ends, np.zeros(1), 1.0, 0.5)[1]
    terms = negative_advantages(errors, ends, 1.0, 0.5)[:, 0]
    assert terms == pytest.approx([0.2, 0.4, 0, 0.3], abs=1e-6)
    played = Episodes(
        np.array([7, 7]), np.zeros(2), np.array([3, 1]), np.ones(2), {"negative_advantage": terms}
    )
    for solved in (True, False):
        scores = find_score("mna")(played, History(np.full(2, solved), np.zeros(2), np.zeros(2)))
        assert scores.mean() == pytest.approx(solved * 0.9 / 4)


def lengthening(roots, method, *overrides):
    """The mean shortest path that it draws, after a student whose regret grows with that path."""
    folders = {"datasets_root": roots / "datasets", "pretrained_root": roots / "pretrained"}
    sizes = [
        "curriculum.capacity=64",
        "curriculum.proposals=48",
        "curriculum.sfl_candidates=200",
        "curriculum.sfl_keep=20",
    ]
    workspace = Workspace(
        compose(
            "train", [*sizes, *overrides], method=method, preset="smoke", threads=1, **folders
        ).config
    )
    teacher, domain, rng = make_curriculum(workspace), workspace.domain, np.random.default_rng(0)

    def play(levels):
        paths = domain.metrics(levels)["shortest_path"]
        solved = (paths > 0) & (rng.random(len(paths)) > paths / 50)
        regret = np.maximum(paths, 0) / 50
        signals = {"advantage": regret, "negative_advantage": regret, "value": -regret}
        return Episodes(levels.ids, solved * 0.01, np.ones(len(levels), int), solved, signals)

    for cycle in range(40):
        last = False
        while not last:
            trial, last = teacher.ask(cycle / 40)
            teacher.tell(play(teacher.draw(32) if trial is None else trial))
    levels, chances = teacher.distribution()
    return np.maximum(domain.metrics(levels)["shortest_path"], 0) @ chances


MAZE, BLIND = "domain=maze", "teacher.buffer.priorities.primary.transform=uniform"


@pytest.mark.parametrize(
    ("method", "disabled", "factor"),
    [
        ("plr", BLIND, 1.1),
        ("robust_plr", "teacher.buffer.priorities.primary.score=learning_progress", 1.3),
        ("accel", "teacher.propose_every=999", 1.15),
        ("accel_sfl", "teacher.propose_every=999", 1.1),
        ("accel_d", "teacher.propose_every=999", 1.1),
        ("el_dred", "teacher.propose_every=999", 1.1),
        ("mna", "teacher.propose_every=999", 1.05),
        ("sfl", "teacher.kept_share=0", 1.15),
        ("vae_dred", "teacher.propose_every=999", 1.1),
    ],
)
def test_levels_grow_harder_than_under_a_disabled_teacher(roots, method, disabled, factor):
    world = [] if method.startswith("vae") else [MAZE]
    working, without = (lengthening(roots, method, *world, *more) for more in ([], [disabled]))
    assert working > factor * without


def test_steered_samples_take_after_their_parents_layouts(roots, rng):
    job = compose("train", method="vae_steered", datasets_root=roots / "datasets", threads=1)
    workspace = Workspace(job.config)
    generator, levels = workspace.build("teacher").generator, workspace.train_levels
    widest = levels[np.argsort(levels.info["navigable"])[-16:]]
    steered, blind = (
        workspace.domain.metrics(generator.generate(600, rng, parents))["navigable"].mean()
        for parents in (widest, None)
    )
    assert steered > 1.1 * blind
