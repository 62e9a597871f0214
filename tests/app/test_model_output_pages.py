"""Raw model output in the window: it is marked as converted and can be saved for upload."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from tests.support.classifier import Model


@pytest.fixture(scope="module")
def model(demo):
    return Model(demo)


@pytest.fixture
def logits(model, tmp_path):
    np.savez(path := tmp_path / "logits.npz", logits=model.logits, names=model.names)
    return path


def test_it_opens_on_the_model_and_one_switch_shows_the_file(launch, model, logits):
    user = launch(model.kit.path)
    user.drop(logits)
    bar, header = user.window.scope_bar, user.window.header
    correct = np.count_nonzero(model.top[:, 0] == model.true)
    assert (user.page_name, header.caveat.text()) == ("Overview", "converted")
    assert user.page.caveat.text() == "converted"
    assert bar.counts.text().startswith(f"{correct} of {len(model.true)} top-1 correct")
    assert "sorted-WNID" in bar.message.text()
    captions = [mark.caption for mark in user.go("Inspect").viewer.frame.scene.marks[1:]]
    assert [each.split()[-1] for each in captions] == [
        f"{p:.1%}" for p in model.top_probabilities[0]
    ]
    converted = header.score.text()
    user.click(bar.as_written)
    assert (header.score.text() != converted, header.caveat.text()) == (True, "provisional")
    user.click(bar.as_written)
    assert (user.page_name, header.score.text()) == ("Inspect", converted)


def test_the_most_confident_mistake_comes_first(inspect, model, logits):
    user = inspect(model.kit.path, logits)
    user.trigger(user.page.list_menu.menu(), "Most confident mistakes")
    is_wrong = model.top[:, 0] != model.true
    assert user.page.viewer.image == (model.top_probabilities[:, 0] * is_wrong).argmax()


def test_a_bar_of_the_reliability_diagram_opens_its_images(launch, model, logits):
    user = launch(model.kit.path, logits)
    chart = user.go("Scores").reliability
    user.click(chart, QPointF(chart.point(7.5 / 15, 0.1)))
    confidence = model.top_probabilities[:, 0]
    inside = np.flatnonzero((confidence > 7 / 15) & (confidence <= 8 / 15))
    assert sorted(user.page.examples.items) == inside.tolist() != []


def test_one_button_writes_the_upload_file(launch, model, logits, answer_dialogs, tmp_path):
    user = launch(model.kit.path, logits)
    page = user.go("Check")
    assert page.title.text() == "Model output"
    saved = answer_dialogs(tmp_path / "upload.txt")
    user.click(page.upload)
    evaluation = user.workspace.evaluation
    assert (evaluation.path, evaluation.ready) == (saved, True)
    assert evaluation.metrics == pytest.approx(model.metrics)
    assert not user.window.scope_bar.isVisible()


def test_names_are_asked_for_and_watched(launch, model, write, answer_dialogs, tmp_path):
    np.save(path := tmp_path / "part.npy", model.logits[-50:])
    user = launch(model.kit.path, path)
    names = answer_dialogs(write(model.names[-50:], "names.txt"))
    user.click(user.window.scope_bar.names)
    correct = np.count_nonzero((model.top[:, 0] == model.true)[-50:])
    assert user.window.scope_bar.counts.text().startswith(f"{correct} of 50")
    assert names in user.workspace.inputs(names)
    assert user.go("Inspect").viewer.image == len(model.names) - 50


def test_a_half_finished_run_is_offered_its_own_score(launch, demo, write):
    rows = np.loadtxt(demo / "submissions/det.txt")
    lines = (demo / "submissions/det.txt").read_text().splitlines()
    user = launch(
        demo / "ILSVRC", write([e for e, row in zip(lines, rows, strict=True) if row[0] <= 20])
    )
    before = user.workspace.evaluation.metrics["map"]
    user.click(user.window.scope_bar.subset)
    assert user.workspace.evaluation.metrics["map"] > 2 * before
    assert user.window.header.caveat.text().startswith("on 20 of ")
    assert len(user.go("Inspect").strip.tiles.images) == 20
    user.click(user.window.scope_bar.subset)
    assert user.workspace.evaluation.metrics["map"] == before
