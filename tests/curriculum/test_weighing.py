"""The frontier's rule, by hand."""

import numpy as np
import pytest

from dred.curriculum.weighing import ALIKE, DATA, NEARBY, RANDOM, weigh


def chances(rows, sharpness=1, **when):
    kinds, mastery, deviation = map(np.array, zip(*rows, strict=True))
    return weigh(mastery, deviation, kinds, sharpness, **when)


def test_a_weight_is_a_power_of_deviation_times_room():
    rows = [(DATA, 0.5, 2), (DATA, 0.0, 2), (DATA, 1.0, 9)]
    assert chances(rows, sharpness=2) == pytest.approx([1 / 5, 4 / 5, 0], abs=1e-9)
    assert chances(rows, sharpness=0) == pytest.approx([1 / 3] * 3)


def test_where_episodes_are_won_or_lost_the_best_level_is_won_half_the_time():
    rows = [(DATA, 0.1, 0.3), (DATA, 0.5, 0.5), (DATA, 0.9, 0.3)]
    assert chances(rows, needs_wins=True) == pytest.approx(np.array([27, 125, 27]) / 179)


def test_levels_with_nothing_to_teach_are_all_as_likely():
    assert chances([(DATA, 1.0, 0), (DATA, 0.0, 0)]) == pytest.approx([0.5, 0.5])


def test_samples_get_the_square_of_the_mastery_and_none_over_twice_its_share():
    rows = [(DATA, 0.8, 1), *((ALIKE, 0.5, deviation) for deviation in (1, 1, 2, 90))]
    assert chances(rows) == pytest.approx([0.36, 0.08, 0.08, 0.16, 0.32])


def test_more_of_the_data_are_in_play_as_they_are_mastered():
    deviations = (100, 6, *[1] * 14)
    assert chances([(DATA, 0.0, d) for d in deviations]) == pytest.approx(
        np.array(deviations) / 120
    )
    half = chances([(DATA, 0.5, d) for d in deviations])  # so half of a quarter of them
    assert half == pytest.approx([1 / 2, 6 / 40, *[1 / 40] * 14])
    rows = [(DATA, 0.5, 1)] * 32 + [(DATA, 0.5, 0)] * 1000  # and at most half of 128
    assert chances(rows) == pytest.approx([1 / 64] * 32 + [1 / 2000] * 1000)


def test_stones_get_less_as_the_data_are_mastered_and_the_budget_ends():
    rows = [(DATA, 0.5, 2), (RANDOM, 0.5, 2), (NEARBY, 0.5, 2)]  # all of one merit
    for progress, away in ((0, 0.9 / 4), (0.8, 0.9 / 4), (0.9, 0.9 / 8), (1, 0), (1.1, 0)):
        assert chances(rows, progress=progress) == pytest.approx([1 - away, away / 2, away / 2])


def test_the_best_stones_get_nearly_all_of_the_stones_share():
    _, best, other = chances([(DATA, 0.5, 2), (RANDOM, 0.5, 2), (RANDOM, 0.5, 1)])
    assert best == pytest.approx(8 * other)


def test_stones_get_more_if_they_teach_more_than_the_data_up_to_a_limit():
    # Twice the merit makes the odds of 9 to 31 four times as good.
    assert chances([(DATA, 0.5, 1), (RANDOM, 0.5, 2)]) == pytest.approx([31 / 67, 36 / 67])
    assert chances([(DATA, 0.5, 0), (RANDOM, 0.5, 2)]) == pytest.approx([7 / 16, 9 / 16])
    assert chances([(DATA, 0.0, 0), (RANDOM, 0.0, 0)]) == pytest.approx([0.1, 0.9])


def test_stones_that_teach_nothing_get_only_the_scouts():
    rows = [(DATA, 0.1, 1), (RANDOM, 0.0, 0), (NEARBY, 0.0, 0)]
    assert chances(rows, scouting=0.25) == pytest.approx([0.75, 0.25, 0], abs=1e-9)
