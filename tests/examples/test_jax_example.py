"""The example of a trainer in JAX."""

from importlib import import_module

import numpy as np
import pytest
from helpers import listen

from dred import Curriculum


@pytest.mark.slow
def test_the_jax_example_reports_the_cubes_that_its_episodes_began_with(monkeypatch):
    pytest.importorskip("jumanji")
    example = import_module("examples.jax_cube")
    # Episodes last up to 10 steps, so many span two or three rollouts.
    for name, size in {
        "ENVS": 32,
        "STEPS": 4,
        "POOL": 64,
        "ROLLOUTS": 40,
        "MINIBATCHES": 2,
    }.items():
        monkeypatch.setattr(example, name, size)
    cubes, held_out = example.make_cubes()
    assert not {cube.tobytes() for cube in cubes} & {cube.tobytes() for cube in held_out}
    play, record, under_way = example.play, [], {}

    def playing(*arguments):
        result = _, (_, states, _, rewards, finished) = play(*arguments)
        boards, times, rewards, finished = map(
            np.array, (states.cube, states.step_count, rewards, finished)
        )
        for step, env in np.ndindex(finished.shape):
            if times[step, env] == 0:
                under_way[env] = boards[step, env].tobytes(), []
            first, paid = under_way[env]
            paid.append(rewards[step, env])
            if finished[step, env]:
                record.append((first, sum(paid), len(paid)))
        return result

    monkeypatch.setattr(example, "play", playing)
    curriculum = Curriculum(levels=cubes)
    heard, levels = listen(curriculum), curriculum.distribution()[0]
    cube_of = dict(zip(levels.ids, levels.items, strict=True))
    weights = example.train(curriculum, cubes, 0)
    assert [(cube_of[level].tobytes(), *rest) for level, *rest in heard] == record
    assert len(record) > 400
    assert {total for _, total, _ in record} == {0, 1}
    assert example.solved_share(weights, cubes[:1000]) > 0
