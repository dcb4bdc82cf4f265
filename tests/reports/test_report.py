import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOM

from dred.api import gathering
from dred.reports import tables
from dred.reports.results import experiment_labels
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


def test_the_interval_of_a_mean_is_the_binomials():
    """Resampling 100 fair coins gives Binomial(100, 1/2), whose 95% range is 40 to 60."""
    assert estimate(mean, (np.arange(100.0) % 2)[:, None]) == pytest.approx(
        (0.5, 0.4, 0.6), abs=0.011
    )


def test_seeds_are_resampled_whole_and_methods_apart():
    lucky_and_not = np.array([[0.0] * 20, [1.0] * 20])
    assert estimate(mean, lucky_and_not) == estimate(iqm, lucky_and_not) == (0.5, 0, 1)
    assert estimate(improvement, lucky_and_not + 5, lucky_and_not) == (1, 1, 1)
    assert estimate(lambda x, y: mean(x) - mean(y), lucky_and_not, lucky_and_not) == (0, -1, 1)
    assert np.isnan(estimate(mean, lucky_and_not[:1]).low)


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


def test_report(dred, monkeypatch):
    dred("train -m method=uniform,el_dred seed=0,1")
    Path("=<b>&$x^$.txt").write_text(ROOM)
    line = "report datasets=train,test,=<b>&$x^$.txt"
    dred(line)
    page = Path("report/index.html").read_text()
    assert "=&lt;b&gt;&amp;$x^$.txt" in page
    assert "=<b>" not in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert len(list(Path("report/figures").glob("*.pdf"))) == 6
    assert {path.suffix for path in Path("report/tables").iterdir()} == {".csv", ".md", ".tex"}

    dred("eval prefix=el_dred")
    found = pd.read_csv("report/tables/aggregates.csv").set_index(
        ["method", "dataset", "outcome", "statistic"]
    )
    row = found.loc["el_dred", "test", "return", "mean"]
    by_seed = pd.read_csv("results/model.csv").groupby("xpid")["return"].mean()
    assert row.tolist() == pytest.approx([2, by_seed.mean(), by_seed.min(), by_seed.max()])

    recorded = run_rows(Path("report")).loc[by_seed.index, "test_return"]
    assert recorded.tolist() == pytest.approx(by_seed.tolist())

    measures = pd.read_csv("report/tables/measures_by_run.csv")
    assert (measures["train_steps"] == 1024 * measures["update"]).all()

    drawn = Path("report/index.html").stat().st_mtime_ns
    with monkeypatch.context() as patch:  # nothing is evaluated or drawn twice
        for name in ("episode_table", "_measures", "_earlier"):
            patch.setattr(gathering, name, lambda *_: pytest.fail("evaluated again"))
        dred(line, "threads=2")
    assert Path("report/index.html").stat().st_mtime_ns == drawn
    Path("runs/uniform-smoke-seed0/model.tar").write_text("damaged")
    assert "uniform-smoke-seed0/model.tar is damaged" in dred.fails(line)
    assert set(pd.read_csv("report/tables/scores_by_run.csv")["xpid"]) == {
        "el_dred-smoke-seed0",
        "el_dred-smoke-seed1",
        "uniform-smoke-seed1",
    }
