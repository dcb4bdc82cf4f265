import numpy as np

from dred import Curriculum, Parameters
from dred.curriculum.table import LATEST


def test_the_latest_episodes_are_kept_in_order_with_their_levels():
    curriculum, resumed = (Curriculum(Parameters({"x": (0, 1)}), "dr") for _ in range(2))
    levels = curriculum.sample(LATEST + 100)
    x = levels.data[:, 0]
    for rows in np.array_split(np.arange(len(x)), 7):
        curriculum.report(levels.ids[rows], returns=x[rows], solved=x[rows] > 0.5)
    resumed.load_state_dict(curriculum.state_dict())
    table = resumed._lessons.table
    table.forget(levels.ids[:0], 0, 0)
    assert np.array_equal(table.latest.returns, x[100:])
    assert np.array_equal(table.latest.solved, x[100:] > 0.5)
    assert np.array_equal(table.levels(table.latest.ids)[0].data[:, 0], x[100:])
    assert not table.levels(levels.ids[:100])[1].any()
