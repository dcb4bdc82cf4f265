import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from helpers import ROOM
from scipy import stats

from dred.curriculum.rounds import OWN
from dred.reports import scoring, tables
from dred.reports.labels import experiment_labels
from dred.reports.page import write_report
from dred.reports.results import gather
from dred.reports.saved import About, StoredRun
from dred.reports.statistics import estimate, improvement, iqm, mean
from dred.support.tables import csv_text
from experiments.record import run_rows


def test_aggregates_by_hand():
    scores = np.array([[0.0, 1, 2, 3], [4, 5, 6, 100]])
    assert iqm(scores) == 3.5
    assert mean(scores, np.array([3, 1, 0, 0])) == 2.25
    assert (
        improvement(np.array([[1.0, 5], [3, 5]]), np.array([[2.0, 5], [0, 9]])) == (0.75 + 0.25) / 2
    )


def test_intervals_of_means_are_students_and_welchs(rng):
    x, y = rng.normal(size=(4, 3)), 3 * rng.normal(size=(6, 3))
    expected = stats.ttest_1samp(x.mean(1), 0).confidence_interval()
    assert estimate(mean, x)[1:3] == pytest.approx(tuple(expected))
    expected = stats.ttest_ind(x.mean(1), y.mean(1), equal_var=False).confidence_interval()
    assert estimate(lambda a, b: mean(a) - mean(b), x, y)[1:3] == pytest.approx(tuple(expected))
    assert np.isnan(estimate(mean, x[:1]).low)


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize("statistic", [mean, iqm, improvement])
def test_intervals_cover_the_truth(statistic, seeds, rng):
    """Scores are a seed's luck, plus a structure's difficulty, plus noise."""

    def draw(n):
        samples = [
            lead + rng.normal(size=(n, 1)) + [0, 1, 2, 4] + rng.normal(size=(n, 4)) / 2
            for lead in (1.5, 0)
        ]
        return samples if statistic is improvement else samples[:1]

    truth = np.mean([statistic(*draw(500)) for _ in range(20)])
    found = np.array([estimate(statistic, *draw(seeds))[:3] for _ in range(600)])
    assert ((found[:, 1] <= truth) & (truth <= found[:, 2])).mean() > 0.925


def test_runs_are_grouped_by_all_but_their_seed():
    def run(method, seed, lr):
        return {"method": method, "seed": seed, "xpid": str(seed), "student": {"lr": lr}}

    labels = experiment_labels(
        {"a": run("plr", 0, 1), "b": run("plr", 1, 1), "c": run("plr", 0, 2), "d": run("dr", 0, 1)}
    )
    assert list(labels.values()) == [
        "plr (student.lr=1)",
        "plr (student.lr=1)",
        "plr (student.lr=2)",
        "dr",
    ]


def test_names_stay_text_in_tables():
    table = pd.DataFrame({"name": ["=1+1", "a<b>&_|"], "value": [-1, 2]})
    assert csv_text(table) == "name,value\n'=1+1,-1\na<b>&_|,2\n"
    assert r"a\<b\>\&_\|" in tables.markdown(table)
    assert r"a\textless{}b\textgreater{}\&\_\textbar{} & 2" in tables.latex(table)


def test_report(cli, monkeypatch):
    cli("train -m method=uniform,el_dred seed=0,1")
    Path("=<b>&$x^$.txt").write_text(ROOM)
    line = "report datasets=train,test,=<b>&$x^$.txt"
    cli(line)
    page = Path("report/index.html").read_text()
    assert "=&lt;b&gt;&amp;$x^$.txt" in page
    assert "=<b>" not in page
    links = {unquote(link) for link in re.findall(r'(?:src|href)="(?!data:|#)([^"]*)', page)}
    assert {Path("report", link) for link in links} == set(Path("report").glob("[!.]*/*"))
    figures = {path.stem for path in Path("report/figures").glob("*.pdf")}
    assert {"mean_return", "learning_by_steps", "training", "curriculum", "gaps"} <= figures
    assert {path.suffix for path in Path("report/tables").iterdir()} == {".csv", ".md", ".tex"}

    cli("eval prefix=el_dred")
    found = pd.read_csv("report/tables/aggregates.csv").set_index(
        ["method", "dataset", "outcome", "statistic"]
    )
    row = found.loc["el_dred", "test", "return", "mean"]
    by_seed = pd.read_csv("results/model.csv").groupby("xpid")["return"].mean()
    assert row.tolist()[:2] == pytest.approx([2, by_seed.mean()])

    recorded = run_rows(Path("report")).loc[by_seed.index, "test_return"]
    assert recorded.tolist() == pytest.approx(by_seed.tolist())

    assert "compares el_dred (2 seeds) and uniform (2 seeds)" in page
    assert "Weak regions" in page

    measures = pd.read_csv("report/tables/measures_by_run.csv")
    assert (measures["train_steps"] == 1024 * measures["update"]).all()

    drawn = Path("report/index.html").stat().st_mtime_ns
    with monkeypatch.context() as patch:  # nothing is evaluated or drawn twice
        for name in ("episode_table", "_measures", "_earlier"):
            patch.setattr(scoring, name, lambda *_: pytest.fail("evaluated again"))
        cli(line, "threads=2")
    assert Path("report/index.html").stat().st_mtime_ns == drawn
    Path("runs/uniform-smoke-seed0/model.tar").write_text("damaged")
    assert "uniform-smoke-seed0/model.tar is damaged" in cli.fails(line)
    assert set(pd.read_csv("report/tables/scores_by_run.csv")["xpid"]) == {
        "el_dred-smoke-seed0",
        "el_dred-smoke-seed1",
        "uniform-smoke-seed1",
    }


def test_a_report_without_measures_has_the_same_scores(cli, no_figures, monkeypatch):
    cli("train method=uniform updates=1")
    cli("report datasets=test out=whole")
    monkeypatch.setattr(scoring, "_measures", lambda *_: pytest.fail("measured"))
    cli("report datasets=test measures=false")
    whole, short = (pd.read_csv(f"{out}/tables/aggregates.csv") for out in ("whole", "report"))
    assert short.equals(whole)
    assert "GenGap" in Path("whole/index.html").read_text()
    assert "GenGap" not in Path("report/index.html").read_text()


@pytest.mark.parametrize("seeds", range(1, 8))
def test_the_iqm_is_scipys_trimmed_mean(seeds, rng):
    scores = rng.normal(size=(2, seeds, 3))
    assert iqm(scores) == pytest.approx(stats.trim_mean(scores.reshape(2, -1), 0.25, axis=1))


def results_of(**methods):
    """Each method is given as its seeds' scores, which are both a return and a solved rate."""
    history, runs = pd.DataFrame(1, [0], OWN), []
    for method, rates in methods.items():
        for seed, rate in enumerate(rates):
            about = About(method=method, seed=seed, space="tasks", has_scores=True, shown={})
            scores = pd.DataFrame({"return": [rate], "solved": [rate]})
            runs.append(StoredRun(f"{method}{seed}", about, history, scores))
    return gather(runs)


@pytest.mark.parametrize("unit", [1, 1e-13])
def test_ties_and_single_seeds_have_no_interval_and_say_why(unit, tmp_path, no_figures):
    seeds = {"tie": [0.1] * 3, "same": [0.3, 0.1 + 0.2], "one": [0.9], "two": [0.2, 0.4]}
    results = results_of(**{name: np.multiply(rates, unit) for name, rates in seeds.items()})
    write_report(tmp_path, results, 3.25)
    means = pd.read_csv(tmp_path / "tables/aggregates.csv").query("outcome == 'return'")
    assert means["no_interval"].fillna("").tolist()[::2] == [*["seeds tie"] * 2, "one seed", ""]
    assert means["low"].notna().tolist() == [False] * 6 + [True] * 2
    pairs = pd.read_csv(tmp_path / "tables/comparisons.csv").query("outcome == 'return'")
    pairs = pairs.set_index(["method", "other", "statistic"])
    assert np.isnan(pairs.loc["one", "two", "improvement"]["value"])
    assert pairs.loc["same", "tie", "difference"]["no_interval"] == "seeds tie"
    assert pairs.loc["two", "tie", "improvement"]["low"] == pytest.approx(0.025**0.5)
    assert "| one | two | - (one seed) |" in (tmp_path / "tables/improvement.md").read_text()
    assert "<small>(seeds tie)</small>" in (tmp_path / "index.html").read_text()


def test_a_solved_rates_interval_is_one_of_rates():
    results = results_of(a=[0.5, 0.7], b=[0.1, 0.4])
    means = tables.aggregates(results).query("method == 'a' and statistic == 'mean'")
    student = stats.ttest_1samp([0.5, 0.7], 0).confidence_interval()
    assert student.low < 0 < 1 < student.high
    assert means[["low", "high"]].to_numpy().ravel().tolist() == pytest.approx([*student, 0, 1])
    assert tables.comparisons(results).query("outcome == 'solved'")["high"].max() <= 1


def test_sections_that_do_not_apply_are_left_out(cli, no_figures):
    pd.DataFrame({"length": [0.4, 0.5, 0.6], "split": ["train", "train", "test"]}).to_csv("p.csv")
    cli("train domain=gym domain.env=CartPole-v1 dataset.path=p.csv method=uniform updates=1")
    cli("report")
    page = Path("report/index.html").read_text()
    text = re.sub(r'src="[^"]*"', "", page)
    assert "GenGap" in text
    assert [
        word for word in ("JSD", "tiles", "oracle", "Regret", "by structure") if word in text
    ] == []
    assert all(f'id="{name}"' in page for name in re.findall(r'href="#(\w+)"', page))
    assert not list(Path("report/tables").glob("regret.*"))
