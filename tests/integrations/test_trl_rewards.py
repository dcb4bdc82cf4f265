"""What the curriculum is told of several rewards, and of topics that pay differently."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("trl")

import torch
from datasets import Dataset
from trl_runs import GROUP, Judge, prompts, trainer

import dred
from dred.integrations.trl_rewards import judges, results

NONE, SCALED = float("nan"), SimpleNamespace(scale_rewards="group")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("places", "solved_at", "returns", "solved"),
    [
        ([0], None, [1, 0.9], [1, 0]),
        ([0], 0.9, [1, 0.9], [1, 1]),
        ([0, 1], None, [1, 0.9, 2], [1, 0, 1]),
        ([], 3, [0.5, 4.45, 3, 9], [0, 1, 1, 1]),
    ],
)
def test_the_judges_own_rewards_are_told_and_say_what_is_solved(places, solved_at, returns, solved):
    rewards = torch.tensor([[[1, NONE, 0], [0.9, NONE, 4], [NONE, 2, 1], [NONE, NONE, 9]]])
    curriculum = dred.Curriculum(levels=[0], solved_at=solved_at)
    found = results(rewards, torch.tensor([0.5, 1, 1]), SCALED, places, curriculum)
    assert found.returns[found.where] == pytest.approx(returns)
    assert found.solved[found.where].tolist() == solved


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
    assert played["mean_return"].tolist() == played["observed_success"].tolist()


@pytest.mark.parametrize(
    ("paid", "scale", "told"),
    [
        (
            [[0, 1], [1, 1], [5, 0], [0, 0], [2, 2]],
            "group",
            [[0, 5], [5, 5], [5, 0], [0, 0], [2, 2]],
        ),
        ([[0, 1], [5, 0]], "none", None),
        ([[0, 1], [5, 0], [1, 5]], "group", None),
        ([[0, 1], [5, 0], [-1, -1]], "group", None),
        ([[1, 1], [5, 5]], "group", None),
    ],
)
def test_only_prizes_that_trl_scales_alike_are_made_equal(paid, scale, told):
    args, rewards = SimpleNamespace(scale_rewards=scale), torch.tensor(paid).float()[..., None]
    for shares, returns in ((None, told or paid), ("topic", paid)):
        curriculum = dred.Curriculum(levels=[{"topic": "a"}], shares=shares)
        assert results(rewards, torch.ones(1), args, [], curriculum).returns.tolist() == returns


def topics(first):
    """Of every ten rows, the `first` are of the topic `a`, and the others of `b`."""
    rows = [{"id": n, "topic": "ab"[n % 10 >= first], "kind": n // 10 % 3} for n in range(900)]
    return Dataset.from_list([row | {"prompt": f"Add {row['id']}"} for row in rows])


class Prizes(Judge):
    """Kind 0 is always solved, 1 by turns and 2 never. Topic `a` pays 1, and `b` pays 5."""

    def __call__(self, topic, kind, **_):
        self.batches.append(list(zip(topic, kind, strict=True))[::GROUP])
        prizes = [{"a": 1.0, "b": 5.0}[name] for name in topic]
        return [prize * (kind[n] <= n % 2) for n, prize in enumerate(prizes)]


def test_topics_that_pay_1_and_5_are_drawn_alike(tiny_model):
    judge = Prizes()
    trainer(tiny_model, judge, topics(5), groups=48, max_steps=7).train()
    topic, kind = np.concatenate(judge.batches[-4:]).T
    assert 0.38 < np.mean(topic == "b") < 0.62
    assert np.mean(kind == "1") > 0.7


def test_shares_are_kept_and_logged_by_part(tiny_model):
    judge, table = Prizes(), topics(7)
    given = {"curriculum": dred.Curriculum(levels=table, shares="topic"), "solved_by": judge}
    run = trainer(tiny_model, judge, table, groups=50, given=given, max_steps=9, logging_steps=1)
    run.train()
    for batch, logs in zip(np.array(judge.batches), run.state.log_history[:-1], strict=True):
        for name, share, prize in (("a", 0.7, 1), ("b", 0.3, 5)):
            kinds = batch[batch[:, 0] == name, 1].astype(int)
            assert len(kinds) / 50 == pytest.approx(share)
            logged = [
                logs[f"curriculum/{k}/{name}"] for k in ("share", "solved_rate", "mean_return")
            ]
            solved = np.mean(1 - kinds / 2)
            assert logged == pytest.approx([share, solved, prize * solved])
    topic, kind = np.concatenate(judge.batches[-3:]).T
    assert min(np.mean(kind[topic == name] == "1") for name in "ab") > 0.6
