"""One report for a whole rollout, and the JAX example."""

from importlib import import_module

import numpy as np
import pytest
import torch

from dred import Curriculum, DredError, Parameters


def jax_array(array):
    return pytest.importorskip("jax.numpy").asarray(array)


def tensor(array):
    return torch.tensor(array, requires_grad=array.dtype.kind == "f")


def listen(curriculum):
    """A list that gains (id, return, length) for each episode that passes the checks."""
    heard, take = [], curriculum._lessons.report

    def taking(episodes):
        heard.extend(zip(episodes.level_ids, episodes.returns, episodes.lengths, strict=True))
        take(episodes)

    curriculum._lessons.report = taking
    return heard


@pytest.mark.parametrize(
    "kind", [np.array, tensor, pytest.param(jax_array, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("shape", [(24,), (6, 4), (2, 3, 4)])
def test_only_the_entries_that_where_marks_count(kind, shape, rng):
    curriculum = Curriculum(levels=range(50), method="uniform")
    heard, where = listen(curriculum), rng.random(shape) < 0.5
    ids = np.where(where, curriculum.sample(24).ids.reshape(shape), -1)
    returns = np.where(where, rng.integers(-9, 9, shape) / 4, np.nan)
    lengths = rng.integers(1, 9, shape) * where
    given = ids if kind is jax_array else kind(ids)
    curriculum.report(given, kind(returns), lengths=kind(lengths), where=kind(where & False))
    assert not heard
    curriculum.report(given, kind(returns), lengths=kind(lengths), where=kind(where))
    assert heard == [(ids[at], returns[at], lengths[at]) for at in np.ndindex(shape) if where[at]]
    assert curriculum.steps == lengths.sum() > 0


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"where": np.ones((3, 2), bool)}, r"where has shape \(3, 2\)"),
        ({"where": np.full((2, 3), 2)}, "true or false"),
        ({"returns": np.full((2, 3), np.nan)}, "NaN"),
        ({"rewards": np.ones((2, 3))}, "not each step's"),
    ],
)
def test_a_bad_report_of_a_rollout_is_refused(wrong, message):
    curriculum = Curriculum(levels=range(50), method="uniform")
    heard, good = listen(curriculum), {"returns": np.ones((2, 3)), "where": np.ones((2, 3), bool)}
    with pytest.raises(DredError, match=message):
        curriculum.report(curriculum.sample(6).ids.reshape(2, 3), **good | wrong)
    assert not heard


@pytest.mark.parametrize("source", [{"levels": range(50)}, {"domain": Parameters({"x": (0, 1.0)})}])
@pytest.mark.parametrize(
    "cut", [np.int32, np.uint32, pytest.param(jax_array, marks=pytest.mark.slow)]
)
def test_an_id_that_was_cut_is_told_from_an_unknown_one(source, cut):
    curriculum = Curriculum(**source)
    ids = curriculum.sample(8).ids
    with pytest.raises(DredError, match="cut to 32 bits"):
        curriculum.report(cut(ids), returns=np.ones(8))
    with pytest.raises(DredError, match="unknown level id"):
        curriculum.report(np.arange(8) + 7, returns=np.ones(8))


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
