"""The window needs no change for a task that it does not know."""

from tests.support.tagging import DOT_COLOUR


def test_every_page_shows_it(launch, demo, tags, write):
    driver = launch(demo / "ILSVRC", tags, write(tags.read_text().splitlines()[:30], "better.txt"))
    assert driver.workspace.evaluation.summary.headline == "Precision 0.750"
    for page in driver.window.header.pages:
        assert driver.go(page.value).isVisible()
    assert driver.workspace.analysis.totals == {"right": 30, "wrong": 10}
    screenshot = driver.go("Inspect").viewer.canvas.grab().toImage()
    assert screenshot.pixelColor(120, 120).getRgb() == DOT_COLOUR
