"""Label tables, and predictions with their own ground truth, in the window."""

import pytest
from PySide6.QtWidgets import QAbstractButton, QLabel
from sklearn import metrics

from app.widgets.columns_dialog import ColumnsDialog
from tests.support.label_tables import NAMES, Model, save
from tests.support.projects import blank_images, project

M = Model.of()
GT, TOP1 = NAMES[M.gt], NAMES[M.top1]
HEADLINE = f"Top-1 error {M.error():.3%}"


@pytest.fixture
def labels(tmp_path):
    return save(tmp_path / "set/labels.csv", {"file": M.files, "label": GT})


@pytest.mark.parametrize("has_dataset", [False, True])
def test_every_page(launch, tmp_path, labels, has_dataset):
    images = blank_images(tmp_path / "images", M.files)
    columns = {"file": M.files, "label": GT, **M.by_class(M.probabilities)}
    runs = [save(tmp_path / name, columns) for name in ("a.csv", "b.parquet")]
    user = launch(*[labels][:has_dataset], *runs)
    assert user.window.header.score.text() == HEADLINE
    user.drop(images)
    assert user.workspace.evaluation.dataset.image_files.present.all()
    for name in ("Check", "Inspect", "Failures", "Compare", "Scores"):
        page = user.go(name)
        widgets = [*user.window.findChildren(QLabel), *user.window.findChildren(QAbstractButton)]
        assert not [e.text() for e in widgets if e.isVisible() and "upload" in e.text().lower()]
    assert {"precision", "recall", "f1"} <= set(page.tables[0].table.keys)
    page.tabs.setCurrentWidget(page.unofficial_metrics)
    user.settle()
    assert "Macro F1" in page.unofficial_metrics.table.cells("metric")


def test_predictions_are_never_taken_for_a_dataset(launch, tmp_path, labels):
    predictions = {"file": M.files, "label": TOP1}
    user = launch()
    user.drop(save(tmp_path / "resnet.csv", predictions))
    assert user.workspace.request.dataset_root is None
    user.drop(labels)
    assert user.window.header.score.text() == HEADLINE
    runs = [save(tmp_path / "runs" / name, predictions) for name in ("a.csv", "train_a.csv")]
    for path in (save(tmp_path / "val_labels.csv", predictions), runs[0].parent):
        user.drop(path)
        assert user.workspace.request.dataset_root == labels
        assert user.window.header.score.text() == HEADLINE


def test_a_folder_and_its_predictions_are_dropped_together(launch, tmp_path, labels):
    blank_images(labels.parent / "train", M.files)
    user = launch(*project(tmp_path / "other", 0))
    user.drop(save(tmp_path / "vit.csv", {"file": M.files, "label": TOP1}), labels.parent)
    assert user.window.header.score.text() == HEADLINE


def test_unclear_ground_truth_is_asked_about(launch, tmp_path):
    user = launch()
    user.drop(save(tmp_path / "vit.csv", {"file": M.files, "gold": GT, "vit": TOP1}))
    dialog = user.window.findChild(ColumnsDialog)
    suggested = [box.currentText() for box in dialog.roles.values()]
    assert suggested == ["Image", "Ground truth", "Predicted label"]
    user.click(dialog.confirm)
    assert user.window.header.score.text() == HEADLINE


@pytest.mark.parametrize("class_count", [2, 3])
def test_few_classes_have_no_top5_cards(launch, tmp_path, class_count):
    model = Model.of(class_count)
    columns = {"target": NAMES[model.gt], **model.by_class(model.probabilities)}
    cards = launch(save(tmp_path / "out.csv", columns)).go("Scores").metric_values
    shown = [
        [each.text() for each in cards.itemAt(at).widget().findChildren(QLabel)]
        for at in range(cards.count())
    ]
    expected = [
        [f"{metrics.accuracy_score(model.gt, model.top1):.3%}", "Accuracy"],
        [f"{metrics.f1_score(model.gt, model.top1, average='macro'):.3f}", "Macro F1"],
    ]
    if class_count == 2:
        auc = metrics.roc_auc_score(model.gt, model.probabilities[:, 1])
        expected.append([f"{auc:.4f}", "ROC AUC"])
    right = int((model.gt == model.top1).sum())
    expected += [[str(right), "Images: top-1 correct"], [str(90 - right), "Images: wrong"]]
    assert shown == expected
