"""One report for a whole rollout, and the JAX example."""

import numpy as np
import pytest
import torch
from helpers import listen

from dred import Curriculum, DredError, Parameters


def jax_array(array):
    return pytest.importorskip("jax.numpy").asarray(array)


def tensor(array):
    return torch.tensor(array, requires_grad=array.dtype.kind == "f")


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
