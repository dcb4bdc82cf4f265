"""The docs' tables of results."""

import pytest

from experiments.record import PAGES, with_current_tables


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_docs_tables_are_those_of_the_recorded_runs(page):
    text = page.read_text("utf-8")
    assert "<!-- table: " in text
    assert with_current_tables(text) == text
