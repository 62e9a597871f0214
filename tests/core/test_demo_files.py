import errno
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import demo
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import watching


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo")
    demo.write_demo(path)
    return path


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ILSVRC_INSPECTOR_CACHE", str(tmp_path))
    return tmp_path


def listed(folder, task):
    return (folder / f"ILSVRC/ImageSets/{task}/val.txt").read_text().split()[::2]


def annotation(folder, task, name):
    root = ElementTree.parse(folder / f"ILSVRC/Annotations/{task}/val/{name}.xml")
    size = int(root.findtext("size/width")), int(root.findtext("size/height"))
    corners = "xmin", "ymin", "xmax", "ymax"
    return size, [[int(box.findtext(tag)) for tag in corners] for box in root.iter("bndbox")]


def inside(box, size):
    return 0 <= box[0] < box[2] < size[0] and 0 <= box[1] < box[3] < size[1]


def test_every_case_has_its_files(folder):
    for case in demo.CASES:
        assert (folder / case.dataset_root).is_dir()
        assert all((folder / path).is_file() for path in case.prediction_paths)
    assert len(np.load(folder / "features.npy")) == len(listed(folder, "CLS-LOC"))


@pytest.mark.parametrize("task", ["CLS-LOC", "DET", "VID"])
def test_listed_images_exist_and_hold_their_boxes(folder, task):
    data = folder / "ILSVRC/Data" / task
    for name in listed(folder, task):
        size, boxes = annotation(folder, task, name)
        assert all(inside(box, size) for box in boxes)
        if not (data / f"snippets/val/{name.split('/')[0]}.mp4").exists():
            with Image.open(data / f"val/{name}.JPEG") as image:
                assert image.size == size


@pytest.mark.parametrize(("run", "task"), [("det", "DET"), ("vid", "VID"), ("track", "VID")])
@pytest.mark.parametrize("suffix", ["", "-baseline"])
def test_predicted_boxes_lie_inside_their_images(folder, run, task, suffix):
    sizes = [annotation(folder, task, name)[0] for name in listed(folder, task)]
    rows = np.loadtxt(folder / f"submissions/{run}{suffix}.txt")
    assert all(inside(row[-4:], sizes[int(row[0]) - 1]) for row in rows)
    assert len(np.unique(rows, axis=0)) == len(rows)


def test_there_is_a_mask_for_every_scene(folder):
    images = (folder / "ADEChallengeData2016/images/validation").iterdir()
    with ZipFile(folder / "submissions/parsing.zip") as archive:
        assert archive.namelist() == sorted(f"{path.stem}.png" for path in images)


def test_a_cancel_leaves_nothing_behind(cache):
    def cancel(stage, fraction):
        if fraction > 0.02:
            raise InterruptedWork

    class InterruptedWork(Exception):
        pass

    with watching(cancel), pytest.raises(InterruptedWork):
        demo.demo_folder()
    assert not list(cache.iterdir())


def test_a_full_disk_is_reported(cache, monkeypatch):
    def fail(*args, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", fail)
    with pytest.raises(InspectorError, match="No space left"):
        demo.demo_folder()
    assert not list(cache.iterdir())


def test_the_slower_of_two_instances_uses_the_finished_copy(cache, monkeypatch):
    def write_while_another_finishes(draft):
        (draft / "slower").mkdir(parents=True)
        (cache / draft.name / "faster").mkdir(parents=True)

    monkeypatch.setattr(demo, "write_demo", write_while_another_finishes)
    assert (demo.demo_folder() / "faster").exists()
    assert len(list(cache.iterdir())) == 1


def test_an_unwritable_cache_falls_back_to_a_temporary_folder(cache, monkeypatch):
    (cache / "file").touch()
    monkeypatch.setenv("ILSVRC_INSPECTOR_CACHE", str(cache / "file/cache"))
    monkeypatch.setattr(demo, "_temporary_cache", lambda: cache / "temporary")
    monkeypatch.setattr(demo, "write_demo", lambda draft: draft.mkdir())
    assert demo.demo_folder().parent == cache / "temporary"
