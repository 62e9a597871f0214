"""Row orders and class numberings of class folders: inferred, stated, refuted or asked for."""

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.datasets.image_list import natural_order
from tests.support.findings import codes, decided
from tests.support.projects import blank_images

CLASSES = ["Pear", "Pear red", "apple", "kiwi 10", "kiwi 2", "kiwi 2 gold"]
PATHS = [f"{name}/{7 * n + at}.jpg" for at, name in enumerate(CLASSES) for n in range(12 + at)]
ORDERS = {
    "folders": lambda path: path.split("/"),
    "natural-folders": lambda path: natural_order(path.split("/")[0]),
    "paths": str,
    "natural-paths": natural_order,
    "base-names": lambda path: path.split("/")[1],
}
DIGITS = [str(number) for number in range(12)]


@pytest.fixture(scope="module")
def fruit(tmp_path_factory):
    return blank_images(tmp_path_factory.mktemp("fruit"), PATHS)


def labels_in(order):
    """Return a label for each image in this order. Those of the files 0 to 6 are wrong."""
    pairs = [path.removesuffix(".jpg").split("/") for path in sorted(PATHS, key=ORDERS[order])]
    return np.array([(CLASSES.index(name) + (int(stem) < 7)) % 6 for name, stem in pairs])


@pytest.mark.parametrize("order", ORDERS)
def test_each_row_order_is_inferred_and_can_be_stated(fruit, order):
    inferred = evaluate(fruit, labels_in(order))
    stated = evaluate(fruit, labels_in(order), assume=f"image-order={order}")
    for found in (inferred, stated):
        assert (found.ready, found.metrics["top1_error"]) == (True, pytest.approx(6 / len(PATHS)))
    choice, basis = decided(inferred)["image matching"]
    assert (basis, decided(stated)["image matching"]) == ("evidence", (choice, "stated"))


@pytest.mark.parametrize("assume", ["image-order=folders", "class-order=natural"])
def test_ground_truth_refutes_a_wrong_statement(fruit, assume):
    found = evaluate(fruit, labels_in("paths"), assume=assume)
    assert (found.ready, codes(found)) == (False, {"assumption-refuted"})
    assert "stated" not in {basis for _, basis in decided(found).values()}


def test_an_unknown_order_lists_the_known_ones(fruit, kit, write):
    with pytest.raises(InspectorError, match="Choose image-order=folders, "):
        evaluate(fruit, labels_in("paths"), assume="image-order=random")
    with pytest.raises(InspectorError, match="not a convention"):
        evaluate(kit.root, write(kit.rows("cls")), assume="image-order=paths")


def test_a_stated_row_order_leaves_named_rows_alone(fruit):
    rows = {"images": sorted(PATHS), "labels": labels_in("paths")}
    found = evaluate(fruit, rows, assume="image-order=base-names")
    assert (found.ready, decided(found)["image matching"][1]) == (True, "format")


def test_a_numbering_that_leads_only_by_luck_is_asked_for(tmp_path, write, ilsvrc, copy_of):
    paths = [f"{name}/{name}-{file}.jpg" for name in DIGITS for file in range(2)]
    labels = [(number + step) % 12 for number in range(12) for step in (5, 7)]
    labels[4:7] = [sorted(DIGITS).index(name) for name in "223"]
    root, file = blank_images(tmp_path / "set", paths), write(list(zip(paths, labels, strict=True)))
    status, printed = ilsvrc("score", root, file)
    assert (status, "--assume class-order=text" in printed, "%" in printed) == (2, True, False)
    errors = [
        evaluate(root, file, assume=f"class-order={name}").metrics["top1_error"]
        for name in ("text", "folder-names")
    ]
    assert errors == pytest.approx([21 / 24, 1])
    answered = evaluate(root, file, assume="class-order=folder-names")
    assert copy_of(answered).metrics == answered.metrics


@pytest.mark.parametrize("skill", [0, 0.1])
@pytest.mark.parametrize("size", [2, 8, 60])
def test_weak_models_are_not_asked_where_one_reading_is_usual(tmp_path, skill, size):
    names = ["ant", "cat", "dog"]
    root = blank_images(tmp_path, [f"{name}/{n}.jpg" for name in names for n in range(size)])
    gt, random = np.repeat(range(3), size), np.random.default_rng(0)
    for _ in range(10):
        labels = np.where(random.random(len(gt)) < skill, gt, random.integers(3, size=len(gt)))
        assert evaluate(root, labels).as_written["top1_error"] == pytest.approx(
            np.mean(labels != gt)
        )


def test_an_unknown_numbering_is_read_as_the_default_one(tmp_path):
    paths = [f"{name}/{name}-{file}.jpg" for name in DIGITS for file in range(15)]
    # Folders sorted as text would explain three of the classes.
    numbers = [1, 0, 4, 5, 6, 8, 9, 10, 11, 7, 3, 2]
    rows = {"images": paths, "labels": np.repeat(numbers, 15)}
    found = evaluate(blank_images(tmp_path, paths), rows)
    assert found.as_written["top1_error"] == 1
    assert decided(found)["class numbering"] == ("the folders' own numbers", "assumed")
