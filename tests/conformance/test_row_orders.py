"""Real outputs on class folders, whose row order or class numbering is easy to get wrong."""

import pytest

from ilsvrc_core import evaluate
from tests.support.findings import decided


def test_rows_sorted_by_whole_path_are_recognised(cases):
    folder = cases / "fit/timm-order"
    found = evaluate(folder / "fruits.tar.gz", folder / "fruits-timm.npy")
    assert (found.ready, found.metrics["top1_error"]) == (True, pytest.approx(34 / 480))
    assert decided(found)["image matching"] == ("whole paths, sorted as text", "evidence")


def test_no_reading_is_picked_by_luck(cases, ilsvrc):
    folder = cases / "fit/numbering-picked-by-luck"
    files = folder / "set", folder / "logits.npy"
    status, printed = ilsvrc("score", *files)
    assert (status, "--assume image-order=folders" in printed, "%" in printed) == (2, True, False)
    found = evaluate(*files, assume=["image-order=folders", "class-order=text"])
    assert found.metrics["top1_error"] == 1


def test_rotated_columns_are_read_in_the_default_order(cases):
    folder = cases / "fit/false-verified"
    found = evaluate(folder / "set", folder / "6_columns_rotated.npz")
    assert found.as_written["top1_error"] == pytest.approx(0.615)
