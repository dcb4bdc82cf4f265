"""`history`, `table` and the warning, against a log that the tests keep themselves."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import dred
from dred import Curriculum, methods
from dred.curriculum import rounds as history

SPACE = dred.Parameters({"width": (0, 1), "terrain": dred.Choice("ice", "mud")})
ROWS = [{"width": (7 * i % 60) / 60, "terrain": ["ice", "mud"][i % 3 > 0]} for i in range(60)]
QUICK = methods.Frontier(candidates=16, memory=200)
CASES = {
    "uniform": (None, "uniform"),
    "plr": (None, "plr"),
    "frontier": (None, QUICK),
    "frontier with new levels": (SPACE, QUICK),
    "el_dred": (SPACE, "el_dred"),
}


class Log:
    """Plays a curriculum, with late reports, and notes each sample and episode."""

    def __init__(self, group=1):
        self.group, self.rng = group, np.random.default_rng(0)
        self.samples, self.episodes, self.waiting = [], [], []
        self.outcomes = defaultdict(list)

    def play(self, curriculum, batches):
        for _ in range(batches):
            batch = curriculum.sample(self.rng.integers(1, 12))
            given = zip(batch.ids, batch.index, batch.info["learn"], batch.items, strict=True)
            self.samples += [
                {"time": len(self.episodes), "id": level, "new": place < 0, "learn": learn, **item}
                for level, place, learn, item in given
            ]
            self.waiting.append(batch)
            if len(self.waiting) > 2:
                self.report(curriculum, self.waiting.pop(self.rng.integers(3)))

    def report(self, curriculum, batch):
        chances = np.clip([1.5 - 2 * item["width"] for item in batch.items], 0, 1)
        solved = self.rng.random((len(batch), self.group)) < chances[:, None]
        lengths, time = self.rng.integers(1, 9, solved.shape), len(self.episodes)
        curriculum.report(batch.ids, returns=solved, lengths=lengths)
        for level, group, steps in zip(batch.ids, solved, lengths, strict=True):
            for won, length in zip(group, steps, strict=True):
                self.outcomes[level].append(won)
                seen = group if self.group > 1 else self.outcomes[level]
                is_telling = self.group > 1 or len(seen) >= 4
                wasted = float(len(set(seen)) == 1) if is_telling else np.nan
                self.episodes.append({"time": time, "won": won, "steps": length, "wasted": wasted})

    def history(self, rounds):
        size = 16
        while len(self.episodes) >= size * rounds:
            size *= 2
        samples, episodes = pd.DataFrame(self.samples), pd.DataFrame(self.episodes)
        used = sorted({*samples["time"] // size, *episodes["time"] // size})
        used = used[:-1] if used[-1] == len(episodes) // size else used
        rows = []
        for start, stop in zip(used, [*used[1:], np.inf], strict=True):
            drawn, told = (frame[frame["time"] < stop * size] for frame in (samples, episodes))
            learned = drawn[drawn["learn"]]
            now, ended = (frame[frame["time"] >= start * size] for frame in (learned, told))
            rows.append(
                {
                    "steps": told["steps"].sum(),
                    "episodes": len(told),
                    "sampled": len(drawn),
                    "solved_rate": ended["won"].mean(),
                    "mean_return": ended["won"].mean(),
                    "wasted_share": ended["wasted"].mean(),
                    "generated_share": now["new"].mean(),
                    "levels_in_play": learned["id"][-history.IN_PLAY :].nunique(),
                    "width": now["width"].mean(),
                    "terrain=ice": (now["terrain"] == "ice").mean(),
                    "terrain=mud": (now["terrain"] == "mud").mean(),
                }
            )
        return pd.DataFrame(rows)

    def check(self, curriculum, rows):
        wanted = self.history(history.ROUNDS)
        pd.testing.assert_frame_equal(curriculum.history, wanted, check_like=True)
        figures = curriculum.figures()
        last = wanted.iloc[-1].dropna().to_dict()
        assert {name: figures[name] for name in last} == pytest.approx(last)

        table = curriculum.table()
        assert table.loc[range(len(rows)), ["width", "terrain"]].to_dict("records") == rows
        seen = [self.outcomes.get(level, []) for level in table["level_id"]]
        assert table["visits"].tolist() == list(map(len, seen))
        rates = [np.mean(outcomes) if outcomes else np.nan for outcomes in seen]
        np.testing.assert_allclose(table["observed_success"], rates)
        assert ((table.index < 0) == (table["origin"] != "dataset")).all()
        assert table["probability"].sum() == pytest.approx(1)


@pytest.mark.parametrize("group", [1, 3])
@pytest.mark.parametrize("case", CASES)
def test_history_and_table_equal_a_count_after_add_and_a_resume(case, group, monkeypatch):
    for name, value in {"ROUNDS": 16, "IN_PLAY": 50, "_AT_ONCE": 300}.items():
        monkeypatch.setattr(history, name, value)
    log, first = Log(group), Curriculum(*CASES[case], ROWS[:40], steps=20_000)
    log.play(first, 30)
    log.check(first, ROWS[:40])
    log.play(first, 20)
    first.add(ROWS[40:])
    log.play(first, 30)
    second = Curriculum(*CASES[case], ROWS[:40], steps=20_000, seed=1)
    second.add(ROWS[40:])
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    log.play(second, 60)
    log.check(second, ROWS)
    assert len(second.history) <= 16 < len(log.episodes) // 16
    assert second.history["generated_share"].any() == (CASES[case][0] is not None)


@pytest.mark.parametrize("case", CASES)
def test_looking_changes_nothing(case):
    made = [(Curriculum(*CASES[case], ROWS, steps=20_000), Log()) for _ in range(2)]
    for _ in range(6):
        for curriculum, log in made:
            log.play(curriculum, 7)
        made[0][0].table(), made[0][0].figures()
    assert made[0][0].state_dict() == made[1][0].state_dict()


@pytest.mark.parametrize("case", CASES)
def test_the_tables_probabilities_are_those_of_the_draws(case):
    space, method = CASES[case]
    method = methods.BY_NAME[method](staleness=0) if method in ("plr", "el_dred") else method
    curriculum = Curriculum(space, method, ROWS, steps=20_000)
    (log := Log()).play(curriculum, 80)
    while (
        not (lesson := curriculum._lessons.lesson) or lesson.trial
    ):  # priorities change between rounds
        log.play(curriculum, 1)
    table, drawn = curriculum.table(), curriculum.sample(40_000)
    shares = pd.Series(drawn.ids).value_counts(normalize=True)
    found = shares.reindex(table["level_id"], fill_value=0).to_numpy()
    assert np.abs(found - table["probability"]).sum() < 0.08
    if "frontier" in case:
        assert table["predicted_success"].corr(table["width"]) < -0.8


def test_a_column_keeps_its_values_when_its_name_is_taken():
    curriculum = Curriculum(levels=[{"steps": 7, "visits": "many"}] * 3, method="uniform")
    assert curriculum.history.empty
    assert not curriculum.table()["visits"].any()
    curriculum.report(curriculum.sample(2).ids, returns=[0, 1], lengths=[2, 3])
    assert curriculum.history[["steps", "level_steps"]].to_numpy().tolist() == [[5, 7]]
    assert curriculum.table()["level_visits"].tolist() == ["many"] * 3


def test_graded_returns_give_no_solved_rate():
    curriculum = Curriculum(levels=range(9), method="uniform")
    curriculum.report(curriculum.sample(2).ids, returns=[0.25, 0.75])
    assert curriculum.figures()["mean_return"] == 0.5
    assert "solved_rate" not in curriculum.figures()
    assert curriculum.table()["observed_success"].isna().all()


def warnings_of(curriculum, returns, capsys):
    for _ in range(25):
        curriculum.report(curriculum.sample(100).ids, returns=np.resize(returns, 100))
    return capsys.readouterr().err.splitlines()


@pytest.mark.parametrize(
    ("returns", "solved_at", "message"),
    [
        ([0], None, "none of the 1,000 episodes so far was solved: each returned 0"),
        ([1, 2], 5, "the best return is 2, so solved_at=5 may be too high"),
        ([1], None, "all 1,000 episodes so far were solved: the levels may be too easy"),
        ([3, 9], 2, "solved_at too low for returns from 3 to 9"),
        ([-200], None, "all 1,000 episodes so far returned -200"),
        ([0] * 99 + [1], None, None),
        ([-3, -1], None, None),
    ],
)
def test_one_warning_gives_the_likely_cause(returns, solved_at, message, capsys):
    first, second = (Curriculum(None, "plr", range(50), solved_at=solved_at) for _ in "ab")
    told = warnings_of(first, returns, capsys)
    assert [message in line for line in told] == [True] * bool(message)
    second.load_state_dict(first.state_dict())
    assert not warnings_of(second, returns, capsys)


@pytest.mark.parametrize(
    ("solved", "returns", "ending"),
    [
        (False, [0, 7], "returns reach 7, so check the flags of success, or add easier levels"),
        (True, [-9, -3], "the levels may be too easy"),
    ],
)
def test_the_warning_does_not_blame_a_threshold_that_flags_overrule(
    solved, returns, ending, capsys
):
    curriculum = Curriculum(None, "uniform", range(50))
    curriculum.report(curriculum.sample(1000).ids, np.resize(returns, 1000), [solved] * 1000)
    assert capsys.readouterr().err.strip().endswith(ending)


def test_the_warning_waits_while_most_episodes_are_under_way(capsys):
    curriculum = Curriculum(None, "uniform", range(50))
    ids = curriculum.sample(4000).ids
    curriculum.report(ids[:1000], solved=np.ones(1000))
    assert not capsys.readouterr().err
    curriculum.report(ids[1000:], solved=np.ones(3000))
    assert "all 4,000 episodes" in capsys.readouterr().err


def test_lone_surrogates_stay_in_the_table_and_are_spelled_out_in_the_history():
    rows = [{"prompt": f"{i} \ud800", "kind\udc00": "a\ud800"} for i in range(9)]
    curriculum = Curriculum(levels=rows)
    curriculum.report(curriculum.sample(16).ids, solved=[True] * 16)
    own = curriculum.table()[["prompt", r"kind\udc00"]]
    assert own.to_numpy().tolist() == [list(row.values()) for row in rows]
    assert curriculum.history[r"kind\udc00=a\ud800"].tolist() == [1]


def test_one_warning_says_that_nothing_generated_is_admitted(capsys):
    curriculum = Curriculum(SPACE, "el_dred", ROWS, steps=10**6)
    for _ in range(300):
        batch = curriculum.sample(16)
        curriculum.report(batch.ids, returns=batch.index >= 30, lengths=np.ones(16))
    (told,) = capsys.readouterr().err.splitlines()
    assert "no generated level has entered" in told
    assert "that the student solves" in told
