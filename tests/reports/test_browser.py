"""The report as a browser shows it."""

import shutil

import pytest
from simulated import COLUMN, PROMPT, train

from dred import report

pytestmark = pytest.mark.slow
LABEL = f"{COLUMN} {'long' * 12}"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with api.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


def look_at(browser, path):
    """Check the page, wide and narrow with every section open. Gives its text and pictures."""
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.resolve().as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (1280, 375, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.width > 40)")
    assert page.locator("script, #injected, [onerror]").count() == 0
    assert page.evaluate("window.ran") is None
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    found = page.inner_text("body"), page.evaluate("[...document.images].map(i => i.alt)")
    page.close()
    return found


@pytest.mark.parametrize("kind", ["parameters", "tiles", "prompts"])
def test_runs_of_other_trainers(kind, browser, tmp_path):
    for method, label in (("uniform", LABEL), ("frontier", None)):
        for seed in range(2):
            curriculum, scores = train(kind, method, seed)
            folder = tmp_path / f"runs/{method}-{seed}"
            curriculum.save_run(folder, scores.assign(dataset=COLUMN), label)
    text, pictures = look_at(browser, report(tmp_path / "runs", out=tmp_path / "report"))
    assert LABEL in text
    assert {"mean solved", "learning by steps", "training", "curriculum"} <= set(pictures)
    assert ("weak region-1" in pictures) == (kind != "tiles")  # whose scores describe no level
    assert text.count(PROMPT) == 18 * (kind == "prompts")
    assert sum(name.startswith("a level") for name in pictures) == 24 * (kind == "tiles")


def test_dreds_own_runs(cli, browser, tmp_path):
    cli("train -m method=uniform,plr updates=2")
    cli("report datasets=train,test")
    text, pictures = look_at(browser, tmp_path / "report/index.html")
    assert "Worst levels" in text
    assert "mean return" in pictures
