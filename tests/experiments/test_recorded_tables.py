"""The docs' tables of results."""

import re

import pandas as pd
import pytest

from experiments.record import PAGES, with_current_tables
from experiments.rows import RESULTS
from experiments.tables import TABLES, strongest_rivals

TOPICS = [page for page in PAGES if page.parent == RESULTS]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_docs_tables_are_those_of_the_recorded_runs(page):
    text = page.read_text("utf-8")
    assert "<!-- table: " in text
    assert with_current_tables(text) == text


@pytest.mark.parametrize("page", TOPICS, ids=lambda path: path.name)
def test_a_table_links_to_the_files_that_it_is_made_from(page, monkeypatch):
    read, read_csv = set(), pd.read_csv

    def noting(path, **options):
        read.add(path.name)
        return read_csv(path, **options)

    monkeypatch.setattr(pd, "read_csv", noting)
    text = page.read_text("utf-8")
    for name, next_line in re.findall(r"<!-- table: (\w+) -->\n(?:\|.*\n)*\n?(.*)", text):
        read.clear()
        TABLES[name]()
        assert set(re.findall(r"\]\((\w+\.csv)\)", next_line)) == read, name


def test_each_table_is_shown_once():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert sorted(re.findall(r"<!-- table: (\w+) -->", text)) == sorted(TABLES)


def test_the_index_says_how_far_to_trust_each_page():
    index = (RESULTS.parent / "results.md").read_text("utf-8")
    judged = re.findall(r"(?m)^\| \[.*?\]\(results/([\w-]+\.md)", index)
    assert set(judged) == {page.name for page in TOPICS}


def test_the_strongest_rival_is_named_even_if_it_wins_and_so_is_one_that_ties():
    scores = {"frontier": 0.7, "uniform": 0.9, "plr": 0.5, "accel": 0.796, "sfl": 0.8}
    rows = pd.DataFrame({"method": scores.keys(), "score": scores.values()})
    assert strongest_rivals(rows, "frontier") == "0.80, sfl; 0.80, accel"
