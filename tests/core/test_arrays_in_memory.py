"""Predictions given as arrays score the same as a file with the same rows."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ilsvrc_core import InspectorError, evaluate


def as_arrays(task, rows):
    if task == "cls":
        return {"labels": rows.astype(int)}
    if task == "loc":
        top5 = rows.reshape(len(rows), 5, 5)
        return {"labels": top5[..., 0].astype(int), "boxes": top5[..., 1:]}
    arrays = {
        "images": rows[:, 0],
        "labels": rows[:, 1],
        "scores": rows[:, -5],
        "boxes": rows[:, -4:],
    }
    return {**arrays, "tracks": rows[:, 2]} if task == "track" else arrays


@pytest.mark.parametrize("task", ["cls", "loc", "det", "vid", "track"])
def test_arrays_score_and_save_as_their_file_does(demo, task, copy_of):
    path = demo / f"submissions/{task}.txt"
    from_file = evaluate(demo / "ILSVRC", path)
    from_arrays = evaluate(demo / "ILSVRC", as_arrays(task, np.loadtxt(path)))
    assert (from_arrays.task, from_arrays.ready) == (task, True)
    assert from_arrays.metrics == from_file.metrics == copy_of(from_arrays).metrics


@pytest.mark.parametrize("task", ["cls", "loc", "det", "vid", "track"])
def test_a_bare_array_and_a_data_frame_hold_the_fields_of_a_line(demo, task):
    path = demo / f"submissions/{task}.txt"
    expected, rows = evaluate(demo / "ILSVRC", path), np.loadtxt(path)
    for given in (rows, pd.DataFrame(rows)):
        assert evaluate(expected.dataset_root, given).metrics == expected.metrics


def test_detections_come_in_any_arrangement(demo):
    rows = np.loadtxt(demo / "submissions/det.txt")
    expected = evaluate(demo / "ILSVRC", rows)
    names = np.array(expected.dataset.images.names)
    frame = pd.DataFrame(rows, columns=["image_id", "class", "conf", "x1", "y1", "x2", "y2"])
    by_image = {
        names[int(index) - 1]: {
            "boxes": part.iloc[:, 3:].to_numpy(),
            "labels": part["class"].to_numpy(),
            "scores": part["conf"].to_numpy(),
        }
        for index, part in frame.groupby("image_id")
    }
    coco = [
        {"image_id": i, "category_id": c, "score": s, "bbox": [x, y, x2 - x, y2 - y]}
        for i, c, s, x, y, x2, y2 in rows.tolist()
    ]
    for given in (frame.iloc[:, ::-1], by_image, coco, frame.to_records(index=False)):
        evaluation = evaluate(expected.dataset_root, given)
        assert (evaluation.ready, evaluation.metrics) == (True, expected.metrics)
    backwards = dict(reversed(by_image.items()))
    evaluation = evaluate(expected.dataset_root, list(backwards.values()), names=list(backwards))
    assert evaluation.metrics == expected.metrics


def test_every_box_of_a_ranking_is_converted_from_width_and_height(demo):
    arrays = as_arrays("loc", np.loadtxt(demo / "submissions/loc.txt"))
    expected = evaluate(demo / "ILSVRC", arrays)
    starts, ends = np.split(arrays["boxes"], 2, axis=2)
    sized = {"category_id": arrays["labels"], "bbox": np.dstack([starts, ends - starts])}
    for given in (sized, {**sized, "score": np.tile([0.5, 0.2, 0.1, 0.05, 0.01], (len(ends), 1))}):
        assert evaluate(expected.dataset_root, given).metrics == expected.metrics


def test_a_tensor_is_detached_first(demo):
    class Tensor:
        def __init__(self, values, needs_detaching=True):
            self.values, self.dtype, self.needs_detaching = values, values.dtype, needs_detaching

        def detach(self):
            return Tensor(self.values, needs_detaching=False)

        def cpu(self):
            return self

        def __array__(self, dtype=None, copy=None):
            assert not self.needs_detaching
            return self.values

    labels = np.loadtxt(demo / "submissions/cls.txt", int)
    expected = evaluate(demo / "ILSVRC", labels)
    for given in (Tensor(labels), {"labels": Tensor(labels)}, list(map(Tensor, labels))):
        assert evaluate(expected.dataset_root, given).metrics == expected.metrics


def test_masks_score_as_their_archive_does(demo):
    path = demo / "submissions/parsing.zip"
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        masks = [np.array(Image.open(archive.open(name))) for name in names]
    from_file = evaluate(demo / "ADEChallengeData2016", path)
    from_arrays = evaluate(from_file.dataset_root, {"images": names, "masks": masks})
    assert from_arrays.ready
    assert (
        evaluate(from_file.dataset_root, dict(zip(names, masks, strict=True))).metrics
        == from_file.metrics
    )
    assert from_arrays.metrics == from_file.metrics


def test_a_finding_counts_rows(demo):
    arrays = as_arrays("det", np.loadtxt(demo / "submissions/det.txt"))
    arrays["scores"][6] = np.nan
    (finding,) = evaluate(demo / "ILSVRC", arrays).findings
    assert (finding.code, finding.places()) == ("not-finite", "Row 7")


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({}, "no columns"),
        ({"weights": [1], "biases": [2]}, "in weights or biases"),
        (3, "not of type int"),
        ({"labels": 3}, "a single value"),
        ({"labels": []}, "no rows"),
        ({"labels": np.empty((3, 0))}, r"must be \(rows,\) or \(rows, k\)"),
        ({"labels": np.ones((2, 2, 2))}, r"must be \(rows,\) or \(rows, k\)"),
        (
            np.ones((2, 3, 4, 4)),
            r"\(2, 3, 4, 4\) does not fit any task. Use the shape \(images, classes\) for scores",
        ),
        (np.full((40, 77), 0.5), r"\(40, 77\), but this dataset needs \(images, 12\)"),
        (np.full((12, 40), 0.5), "Transpose"),
        ({"scores": [np.ones((4, 12)), np.ones((3, 12))]}, "Join batches"),
        ({"labels": [1, 2], "images": [1]}, "same number of rows"),
        ({"labels": [1, 2], "boxes": np.ones((2, 3))}, r"\(2, 3\), but must be \(rows, 4\)"),
        ({"labels": [1], "scores": [0.5], "boxes": [[1, 2, 3, 4]]}, "detections have no images"),
        ({"labels": [[1, 2, 3]], "scores": [[0.5, 0.4]]}, "as many scores"),
        ({"labels": [1, 2], "tracks": [1, 2]}, "scores and boxes"),
        ({"masks": [np.full((2, 2), 0.5)], "images": ["a"]}, "array of integers"),
        ({"masks": [np.ones((2, 2), int)], "images": ["a"], "labels": [1]}, "cannot have labels"),
        ({"masks": 3, "images": ["a"]}, "array of integers"),
        ({"masks": [np.ones((2, 2), int)], "images": ["a", "b"]}, "same number of rows"),
    ],
)
def test_wrong_arrays_are_refused_with_the_reason(demo, arrays, reason):
    with pytest.raises(InspectorError, match=reason):
        evaluate(demo / "ILSVRC", arrays)
