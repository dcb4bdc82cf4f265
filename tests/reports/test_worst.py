"""A report's opening sentences and its worst cases."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from scipy import stats

import dred
from dred.curriculum.rounds import OWN
from dred.reports import tables
from dred.reports.maps import weak_maps
from dred.reports.opening import opening
from dred.reports.page import write_report
from dred.reports.results import gather
from dred.reports.saved import About, StoredRun
from dred.reports.worst import searched, worst_tenths
from examples.sokoban import Sokoban


def results_of(**methods):
    """Each method is given as a table of scores for each seed."""
    history, runs = pd.DataFrame(1, [0], OWN), []
    for method, seeds in methods.items():
        for seed, scores in enumerate(seeds):
            about = About(method=method, seed=seed, space="tasks", has_scores=True, shown={})
            runs.append(StoredRun(f"{method}{seed}", about, history, pd.DataFrame(scores)))
    return gather(runs)


def said(outcome="return", **means):
    """Of seeds with these means, on three levels that are each played twice."""
    rows = {"dataset": "test", "level_id": [1, 2, 3] * 2}
    results = results_of(**{k: [rows | {outcome: v} for v in seeds] for k, seeds in means.items()})
    return " ".join(opening(results, tables.aggregates(results), tables.comparisons(results)))


def test_the_opening_says_which_leads_by_how_much_and_how_surely():
    low, high = stats.ttest_ind([7, 8, 9], [1, 2, 3], equal_var=False).confidence_interval()
    assert said(a=[1, 2, 3], b=[7, 8, 9], c=[0]) == (
        "This report compares a (3 seeds), b (3 seeds) and c (1 seed). On 3 levels of test, b "
        "leads a, the next best, by 6: a mean return of 8 against 2. Over seeds, the lead's 95% "
        f"interval is {low:.3g} to {high:.3g}, so it is unlikely to be luck."
    )


@pytest.mark.parametrize(
    ("outcome", "means", "words"),
    [
        ("return", {"a": [-1, -9], "b": [-4, -8]}, "a leads b by 1: .* so it may be luck.$"),
        (
            "solved",
            {"a": [0.2], "b": [0.5]},
            "b leads a by 30.0 points: .*50.0% against 20.0%. One",
        ),
        ("return", {"a": [1, 1], "b": [2, 2]}, "do not show how sure that is.$"),
        ("return", {"a": [1, 3], "b": [2, 2]}, "a and b tie, with a mean return of 2.$"),
        ("return", {"a": [1, 3]}, r"report on a \(2 seeds\).* 2 \(95% .* -10.7 to 14.7\).$"),
    ],
)
def test_the_opening_claims_no_more_than_is_known(outcome, means, words):
    assert re.search(words, said(outcome, **means))


def test_an_unfair_lead_is_flagged():
    rows = {"return": [1.0, 2.0], "level_id": [1, 2]}
    results = results_of(a=[rows], b=[{"return": [5.0], "level_id": 3}])
    _, text = opening(results, tables.aggregates(results), tables.comparisons(results))
    assert text.startswith("On 1 to 2 levels, b leads a")
    assert text.endswith("may be unfair: see below.")


def test_the_worst_tenth_of_episodes_by_hand():
    seeds = [{"return": np.arange(30.0) + lead} for lead in (0, 1, 5)]
    (row,) = worst_tenths(results_of(a=seeds, mean_only=[{"return": [1.0]}])).itertuples()
    assert (row.method, row.of, row.over) == ("a", "episodes", "seeds")
    student = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert [row.value, row.low, row.high] == pytest.approx([3, *student])


def test_a_tie_is_of_what_the_interval_is_over():
    scores = {"solved": np.arange(80) >= 40}
    for more, reason in (({}, "episodes tie"), ({"level_id": np.arange(80) // 2}, "levels tie")):
        assert worst_tenths(results_of(a=[scores | more]))["no_interval"].tolist() == [reason]


def test_bad_luck_is_no_bad_level(rng):
    scores = {"level_id": np.arange(4000) // 2, "return": rng.normal(size=4000)}
    (row,) = worst_tenths(results_of(a=[scores])).itertuples()
    assert (row.of, row.over) == ("levels", "levels")
    assert -0.3 < row.low < 0 < row.high < 0.3


def test_one_seeds_interval_covers_the_worst_tenth_of_a_normal(rng):
    truth = -stats.norm.pdf(stats.norm.ppf(0.1)) / 0.1
    methods = {f"m{number}": [{"return": rng.normal(size=400)}] for number in range(80)}
    found = worst_tenths(results_of(**methods))
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() >= 0.88
    assert (found["high"] - found["low"]).mean() < 0.5


def test_a_weak_region_is_listed_and_outlined(rng, tmp_path, no_figures):
    levels = pd.DataFrame({"mass": rng.integers(1, 31, 900) / 10, "noise": rng.random(900)})
    levels["<b>"] = rng.choice(["ice", "mud", "sand"], 900)
    where = 'mass > 1.8 and `<b>` == "mud"'
    weak = [levels.assign(solved=1.0 - levels.eval(where), level_id=range(900))] * 2
    even = [levels.assign(solved=rng.random(900))]
    results = results_of(weak=weak, even=even, bare=[even[0][["solved"]]], mean=[{"solved": [1]}])
    write_report(tmp_path, results, 3.25)
    (row,) = pd.read_csv(tmp_path / "tables/weaknesses.csv").itertuples()
    assert (row.method, row.where, row.mean) == ("weak", where, 0)
    assert row.episodes == 2 * len(levels.query(where))
    page = (tmp_path / "index.html").read_text()
    assert "`&lt;b&gt;` ==" in page
    assert "No region is surely worse, among 900 levels" in page
    assert re.findall(r"(\w+) on evaluation was not searched, .* has no column", page) == ["bare"]
    assert "over seeds, or over the episodes where there is one seed" in page

    ax = weak_maps(searched(results)[0][:1], 3.25)["weak_region-1"].axes[0]
    cells, upright, level = ax.collections
    edge = ax.get_xticks()[[text.get_text() for text in ax.get_xticklabels()].index("1.8")]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["ice", "mud", "sand"]
    expected = np.ones((3, 8))
    expected[1, int(edge) :] = 0
    assert cells.get_array().tolist() == expected.tolist()
    assert np.array(upright.get_segments()).tolist() == [[[x, 1], [x, 2]] for x in (edge, 8)]
    assert set(np.concatenate(level.get_segments())[:, 1]) == {1, 2}


def test_a_tile_game_has_weak_regions_though_its_domain_has_seen_no_levels():
    game, file = dred.GymDomain(Sokoban, tiles=True), ROOT / "examples/data/sokoban_validation.txt"
    played = dred.evaluate(lambda seen: np.zeros(len(seen), int), domain=game, datasets=file)
    walls = np.array([level.count("#") for level in file.read_text().split(";")[1:]])
    assert played["count '#'"].tolist() == walls.tolist()
    played["return"] = 1.0 * (walls <= 48)
    where = dred.weaknesses(played)["where"][0]
    assert played.eval(where).tolist() == (walls > 48).tolist()


def test_large_values_have_fewer_decimals():
    rows = {"name": "a", "on": ["x", "y"], "value": [0.5, 1621.914], "low": [0.25, 967.935]}
    texts = tables.spread(pd.DataFrame(rows).assign(high=[0.75, 2276.1]), ["name"], "on")
    assert texts.iloc[0].tolist() == ["a", "0.500 [0.250, 0.750]", "1622 [968, 2276]"]


def test_an_agent_of_ones_own_has_measures_and_they_reach_the_report(cli, no_figures):
    def left(seen):
        return np.zeros(len(seen), int)

    poles = pd.DataFrame(
        {"length": np.linspace(0.1, 3, 30), "split": ["train", "test", "test"] * 10}
    )
    curriculum = dred.Curriculum(dred.GymDomain("CartPole-v1"), "uniform", poles)
    scores = dred.evaluate(left, domain=curriculum.domain, measures=True)
    (measures,) = scores.attrs["measures"]
    rows = dred.evaluate(left, domain=curriculum.domain, datasets=["train", "test"], episodes=2)
    train, first, second = (
        rows.query(f"dataset == '{name}' and episode == {number}")["return"].to_numpy()
        for name, number in (("train", 0), ("test", 0), ("test", 1))
    )
    assert measures["gen_gap"] == pytest.approx(train.mean() - first.mean())
    assert measures["cvar"] == second[np.argsort(first, kind="stable")[:2]].mean()
    alone = dred.evaluate(left, domain=dred.GymDomain("CartPole-v1"), datasets=poles, measures=True)
    assert alone.attrs["measures"] == [{k: v for k, v in measures.items() if k != "gen_gap"}]

    curriculum.report(curriculum.sample(4).ids, returns=range(4))
    curriculum.save_run("runs/a", scores)
    assert "CVaR is" in dred.report().read_text()
    found = pd.read_csv(Path("report/tables/measures.csv")).set_index("measure")["value"]
    assert found.to_dict() == pytest.approx({k: measures[k] for k in ("gen_gap", "cvar")})
