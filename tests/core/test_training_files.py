"""Training files, which are most of a real download, are neither indexed nor walked."""

import os
import shutil
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate, open_devkit
from tests.support import kits

GT = {"val_1": [(1, 10, 10, 60, 60)]}


@pytest.fixture
def predictions(write):
    return write(["1 1 0.9 10 10 60 60"])


def pack(folder, archive_format, empty_members=()):
    path = shutil.make_archive(folder, archive_format, folder)
    if archive_format == "zip":
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = b"a comment moves the end of the directory"
            for name in empty_members:
                archive.writestr(name, b"")
    else:
        with tarfile.open(path, "a") as archive:
            for name in empty_members:
                archive.addfile(tarfile.TarInfo(name))
    return path


@pytest.mark.parametrize("archive_format", ["zip", "tar"])
@pytest.mark.parametrize("role", ["devkit", "data"])
def test_training_members_take_no_memory(tmp_path, predictions, archive_format, role):
    root = kits.write_task(tmp_path / "kit", "det", GT, 1)
    names = (f"Data/DET/train/ILSVRC2013_train/n{n // 999}/{n}.JPEG" for n in range(10_000))
    archive = pack(root, archive_format, names)
    given = (archive, []) if role == "devkit" else (root, [archive])
    tracemalloc.start()
    dataset_root = open_devkit(*given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    # The second opening is from the cache.
    for each in (dataset_root, open_devkit(*given)):
        assert evaluate(each, predictions).metrics["map"] == 1


@pytest.mark.parametrize("name", ["train", "training", "ILSVRC2012_img_train"])
def test_training_folders_are_not_listed(tmp_path, predictions, monkeypatch, name):
    root = kits.write_task(tmp_path / "kit", "det", GT, 1)
    for folder in (root, root / "Data/DET", tmp_path / "data"):
        kits.put(folder / name / "n1/n1_1.JPEG", [])
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    assert evaluate(root, predictions, data=[tmp_path / "data"]).metrics["map"] == 1
    assert listed
    assert [path for path in listed if name in Path(path).parts] == []


@pytest.mark.parametrize("archive_format", ["zip", "tar"])
def test_dataset_packed_in_a_folder_named_for_training_is_whole(
    tmp_path, predictions, archive_format
):
    kits.write_task(tmp_path / "packed/my_training/ILSVRC", "det", GT, 1)
    assert evaluate(pack(tmp_path / "packed", archive_format), predictions).metrics["map"] == 1


def test_predictions_keep_masks_in_a_folder_named_for_training(tmp_path):
    masks = {"a": np.ones((4, 4), np.uint8)}
    root = kits.write_parsing_kit(tmp_path / "kit", masks)
    kits.write_masks(tmp_path / "predictions/train_run", masks)
    assert evaluate(root, pack(tmp_path / "predictions", "zip")).metrics["pixel_accuracy"] == 1


def test_tar_may_store_a_file_as_a_link_to_a_training_file(tmp_path, predictions):
    folder = kits.write_task(tmp_path / "kit", "det", GT, 1) / "Annotations/DET"
    (folder / "train").mkdir()
    (folder / "train/twin.xml").hardlink_to(folder / "val/val_1.xml")
    assert evaluate(pack(tmp_path / "kit", "tar"), predictions).metrics["map"] == 1


@pytest.mark.parametrize("archive_format", ["zip", "tar"])
def test_cancelled_listing_is_not_called_damage(tmp_path, archive_format):
    def cancel(stage, _):
        if stage.startswith("Listing"):
            raise RuntimeError("cancelled")

    with pytest.raises(RuntimeError, match="cancelled"):
        open_devkit(
            pack(kits.write_task(tmp_path / "kit", "det", GT, 1), archive_format), progress=cancel
        )


def test_zip_in_the_format_for_large_archives(tmp_path, predictions, monkeypatch):
    kits.write_task(tmp_path / "kit", "det", GT, 1)
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        archive = pack(tmp_path / "kit", "zip", ["Data/DET/train/1.JPEG"])
    assert evaluate(archive, predictions).metrics["map"] == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[:-60],
        lambda whole: whole[:4],
        lambda whole: whole.replace(b"PK\x01\x02", b"PK\x01\x00"),
        lambda whole: whole[:4] + whole[300:],
    ],
)
def test_damaged_zip_is_named(tmp_path, damage):
    pack(kits.write_task(tmp_path / "kit", "det", GT, 1), "zip")
    path = tmp_path / "kit.zip"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InspectorError, match=r"kit\.zip is damaged or truncated"):
        open_devkit(path)
