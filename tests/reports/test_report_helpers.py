"""A report that shares its work between processes."""

from pathlib import Path

from helpers import wait_until


def test_a_report_uses_its_helpers_results_and_they_equal_its_own(cli, monkeypatch, no_figures):
    import pandas as pd  # here, since the other tests' helpers import this file

    from dred.reports import scoring

    cli("train -m method=uniform seed=0,1")
    cli("report datasets=test out=alone")
    play, played = scoring.episode_table, []

    def slowly(agent, *others):
        played.append(agent.name)
        wait_until(lambda: any(Path("report").glob(".cache/*.parquet")))
        return play(agent, *others)

    monkeypatch.setattr(scoring, "episode_table", slowly)
    cli("report datasets=test threads=2")
    assert "uniform-smoke-seed1" not in played
    alone, helped = (pd.read_csv(f"{out}/tables/scores_by_run.csv") for out in ("alone", "report"))
    assert helped["xpid"].nunique() == 2
    pd.testing.assert_frame_equal(alone, helped)
