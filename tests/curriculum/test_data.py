import numpy as np
import pandas as pd
import pytest

import dred
from dred.curriculum.data import Data
from dred.curriculum.states import packed, unpacked
from dred.data.dataset import LooseLevels

TABLE = pd.DataFrame(
    {
        "length": [0.3, 0.4, 0.9, 0.35, 0.6, 0.5],
        "split": ["train", "train", "test", "train", "train", "test"],
    }
)
ROOMS = [["#####", "#@ .#", "#####"], ["#####", "#. @#", "#####"], ["#####", "# @.#", "#####"]]


def drawn(generator, n=50):
    return generator.generate(n, np.random.default_rng(0))


@pytest.mark.parametrize("domain", [dred.Parameters(), dred.GymDomain("CartPole-v1")])
def test_extended_data_equal_those_given_at_once_and_leave_the_old_ones_alone(domain):
    old, whole = Data(domain, TABLE[:3]), Data(domain, TABLE)
    old.find(old.levels)
    grown = old.extended(TABLE[3:])
    for data in (grown, whole):
        assert (data.count, data.positions.tolist()) == (6, [0, 1, 3, 4])
        assert data.find(data.levels).tolist() == [0, 1, 3, 4]
        assert data.space.adopted.data.ravel().tolist() == TABLE["length"].tolist()
        assert data.space.adopted.info["split"].tolist() == TABLE["split"].tolist()
        assert data.space.bounds.ravel().tolist() == [0.3, 0.6]
    assert grown.domain.identity() == whole.domain.identity()
    assert (old.count, len(old.space.adopted), old.space.bounds[1, 0]) == (3, 3, 0.4)
    assert old.find(grown.levels).tolist() == [0, 1, -1, -1]


def test_extended_tasks_leave_the_old_ones_alone():
    old = Data(None, ["a", "b"])
    one, other = old.extended(["c"]), old.extended(["d"])
    assert (len(old.space), one.space.items(one.levels)) == (2, ["a", "b", "c"])
    assert one.fingerprint(3) == Data(None, ["a", "b", "c"]).fingerprint(3) != other.fingerprint(3)


def test_a_world_grows_with_larger_levels():
    lake = dred.FrozenLake()
    old = Data(lake, lake.parse("SFF\nFFF\nFFG", "text"))
    grown = old.extended(lake.parse("SFFF\nFFFF\nFFFF\nFFFG", "text"))
    assert grown.domain.shape == grown.dataset.shape == tuple(np.add(old.domain.shape, 1))


def test_an_empty_dataset_gives_the_size_and_no_levels():
    maze = dred.Maze().sized((7, 7))
    empty = LooseLevels("none", maze.random_levels(1, np.random.default_rng(0))[:0])
    data = Data(dred.Maze(), empty)
    assert (data.count, data.levels.data.shape, data.domain.shape) == (0, (0, 7, 7), (7, 7))


def test_a_mixture_loads_a_fit_of_as_many_rows_and_keeps_its_own_of_more():
    space = dred.Parameters({"a": (0, 10)})
    low, high = (dred.Levels.of(np.linspace(start, start + 1, 20)) for start in (0, 9))
    state = unpacked(packed(space.fit_generator(low).state_dict()))
    loaded, other = space.fit_generator(high), space.fit_generator(high)
    assert loaded.mixture is other.mixture
    loaded.load_state_dict(state)
    assert drawn(loaded).data.max() <= 1
    assert drawn(other).data.min() >= 9
    more = space.fit_generator(dred.Levels.concatenate([low, high]))
    more.load_state_dict(state)
    assert drawn(more).data.max() >= 9


def test_extended_or_fewer_tiles_keep_their_model_and_a_resumed_one_draws_the_same():
    added = [["#######", "#@   .#", "#######"], ["#####", "#@x.#", "#####"]]
    old = Data(dred.Tiles(), ROOMS)
    first = old.space.fit_generator(old.levels)
    grown, whole = old.extended(added), Data(dred.Tiles(), ROOMS + added)
    generators = [data.space.fit_generator(data.levels) for data in (grown, whole)]
    assert generators[0]._model is first._model
    assert old.space.fit_generator(old.levels[1:])._model is first._model
    own = drawn(whole.space.fit_generator(whole.levels)).ids.tolist()
    for generator in generators:
        generator.load_state_dict(unpacked(packed(first.state_dict())))
    made, again = map(drawn, generators)
    assert made.ids.tolist() == again.ids.tolist()
    assert {len(rows[0]) for rows in grown.space.items(made)} == {5, 7}
    assert drawn(whole.space.fit_generator(whole.levels)).ids.tolist() == own
