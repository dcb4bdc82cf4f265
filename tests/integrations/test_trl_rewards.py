"""What `solved_by` tells the curriculum."""

import numpy as np
import pytest

pytest.importorskip("trl")

import torch
from trl_runs import GROUP, Judge, prompts, trainer

import dred
from dred.integrations.trl_rewards import judges, results

NONE = float("nan")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("places", "solved_at", "solved", "where"),
    [
        ([0], None, [1, 0, 0, 0], [1, 1, 0, 0]),
        ([0], 0.9, [1, 1, 0, 0], [1, 1, 0, 0]),
        ([0, 1], None, [1, 0, 1, 0], [1, 1, 1, 0]),
        ([], 3, [0, 1, 1, 1], [1, 1, 1, 1]),
    ],
)
def test_the_judges_own_rewards_say_what_is_solved(places, solved_at, solved, where):
    rewards = torch.tensor([[[1, NONE, 0], [0.9, NONE, 4], [NONE, 2, 1], [NONE, NONE, 9]]])
    found = results(rewards, torch.tensor([0.5, 1, 1]), False, places, solved_at)
    assert found.returns[0] == pytest.approx([0.5, 4.45, 3, 9])
    assert (found.solved.tolist(), found.where.tolist()) == ([solved], [where])


def test_a_judge_is_found_by_itself_or_by_name_and_a_stranger_is_refused():
    functions, names = [min, Judge().__call__, max], ["min", "judge", "max"]
    assert judges(max, functions, names) == [2]
    assert judges(["min", functions[1].__self__.__call__], functions, names) == [0, 1]
    with pytest.raises(dred.DredError, match=r"solved_by=sum is none .* min, judge, max"):
        judges(sum, functions, names)


def test_it_follows_the_judge_though_another_reward_varies_more(tiny_model):
    def tidy(id, **_):
        return [3.0 * (row % 5 == 4 and place % 2) for place, row in enumerate(id)]

    judge = Judge()
    given = {"solved_by": judge}
    run = trainer(tiny_model, [tidy, judge], prompts(900), groups=32, given=given, max_steps=8)
    run.train()
    assert np.mean(np.array(judge.batches[-3:])[:, ::GROUP] % 5 == 2) > 0.6
    played = run.curriculum.table().query("visits > 0")
    assert played["observed_success"].tolist() == [[1, 1, 0.5, 0, 0][n % 5] for n in played["id"]]
