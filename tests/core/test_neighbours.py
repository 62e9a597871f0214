import gzip
import zipfile

import numpy as np
import pytest

from ilsvrc_core import InspectorError
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.workflows.neighbours import Distance, Neighbours

IMAGES = ImageList.numbered("image_%d", 200)
VALUES = np.random.default_rng(0).normal(size=(200, 37)).round(3).astype(np.float32)


def plain_distances(values, distance):
    if distance is Distance.SIGNS:
        return ((values > 0) != (values[5] > 0)).sum(axis=1)
    values = (np.maximum(values, 0) if distance is Distance.RELU else values).astype(float)
    units = values / np.linalg.norm(values, axis=1, keepdims=True)
    return np.linalg.norm(units - units[5], axis=1)


@pytest.mark.parametrize("distance", Distance)
@pytest.mark.parametrize("name", ["features.npy", "features.txt.gz", "features.zip"])
@pytest.mark.parametrize("digest", [[], ["0abc"], ["12" * 16]])
def test_neighbours_are_exact(tmp_path, distance, name, digest):
    text = "".join(
        "\t".join([key, *digest, *map(str, row)]) + "\n"
        for key, row in zip(IMAGES.keys, VALUES, strict=True)
    )
    np.save(tmp_path / "features.npy", VALUES)
    (tmp_path / "features.txt.gz").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "features.zip", "w") as archive:
        archive.writestr("0.txt", text)
    images, distances = Neighbours.load(tmp_path / name, IMAGES).nearest(5, distance, 10)
    expected = plain_distances(VALUES, distance)
    assert images.tolist() == np.argsort(expected, kind="stable")[1:11].tolist()
    assert distances == pytest.approx(expected[images])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VALUES[:9], "has 9 rows"),
        (VALUES * np.nan, "NaN"),
        (np.array([[{}]]), "cannot be read"),
        (VALUES[0], "not a matrix"),
    ],
)
def test_unusable_matrix(tmp_path, content, message):
    np.save(tmp_path / "features.npy", content)
    with pytest.raises(InspectorError, match=message):
        Neighbours.load(tmp_path / "features.npy", IMAGES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\t1\n", "No image name in .* is in the dataset"),
        ("a b 1\nc d 1 2\n", "differ"),
        ("a b x\n", "cannot be read"),
    ],
)
def test_unusable_text(write, text, message):
    with pytest.raises(InspectorError, match=message):
        Neighbours.load(write(text), IMAGES)
