"""Images are grouped by their brightness, contrast, blur and resolution."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import open_devkit
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_files import ImageFiles
from ilsvrc_core.datasets.image_measures import measure_images
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES, VIDEO_FRAMES
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.video import write_video
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.progress import watching

CHANGES = {
    ("brightness", "dark"): lambda image: image * 0.25,
    ("contrast", "low"): lambda image: image * 0.25 + 100,
    ("blur", "blurred"): lambda image: cv2.GaussianBlur(image, (0, 0), 3),
    ("resolution", "low"): lambda image: cv2.resize(image, None, None, 0.4, 0.4, cv2.INTER_AREA),
}


def drawings(count=40):
    random, images = np.random.default_rng(0), []
    for _ in range(count):
        images.append(np.full((96, 128, 3), random.integers(110, 150, 3), np.uint8))
        for level in (20, 80, 220):
            centre = random.integers(10, 90, 2).tolist()
            cv2.circle(images[-1], centre, 25 - level // 20, [level] * 3, -1)
        images[-1][-8:] = 20
    return images


def saved(folder, images):
    """Save class folders, in which the images keep their order."""
    for at, image in enumerate(images):
        path = folder / "val" / ("cat" if at < len(images) / 2 else "dog") / f"{at:03d}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.astype(np.uint8)).save(path, compress_level=0)
    return folder


def files_of(path):
    return open_devkit(path).with_gt(LABELLED_IMAGES).image_files


def groups(files):
    return {
        (each.name, value): each.codes == code
        for each in measure_images(files)
        for code, value in enumerate(each.values)
    }


@pytest.mark.parametrize("changed_count", [4, 20])
@pytest.mark.parametrize("group", CHANGES)
def test_changed_images_form_their_own_group_and_no_other(tmp_path, group, changed_count):
    images = drawings()
    images[:changed_count] = map(CHANGES[group], images[:changed_count])
    found = groups(files_of(saved(tmp_path, images)))
    assert np.flatnonzero(found[group]).tolist() == list(range(changed_count))
    assert {name for name, _ in found} == {group[0]}


@pytest.mark.parametrize("group", CHANGES)
def test_changed_photographs_are_recovered(tmp_path, data, group):
    paths = sorted((data / "coco/tiny-val2017/val2017").glob("*.jpg"))
    images = [cv2.imread(str(path))[..., ::-1] for path in paths]
    images[:15] = map(CHANGES[group], images[:15])
    found = groups(files_of(saved(tmp_path, images)))[group]
    assert (found != (np.arange(len(images)) < 15)).sum() <= 2


@pytest.mark.parametrize("change", [np.copy, *CHANGES.values(), np.zeros_like])
def test_images_that_are_all_alike_have_no_attributes(tmp_path, change):
    assert measure_images(files_of(saved(tmp_path, [change(e) for e in drawings(12)]))) == []


def test_damaged_images_have_no_value_and_16_bit_images_are_scaled(tmp_path):
    saved(tmp_path, images := drawings(8))
    (tmp_path / "val/cat/000.png").write_bytes(b"not an image")
    Image.fromarray(images[1][..., 0].astype(np.uint16) * 50).save(tmp_path / "val/cat/001.png")
    brightness = measure_images(files_of(tmp_path))[0]
    assert brightness.codes.tolist() == [NONE, 0, 1, 1, 1, 1, 1, 1]


def test_too_many_images_are_measured_only_from_the_cache(tmp_path):
    images = drawings(8)
    saved(tmp_path, [images[0] // 4, *images[1:]])
    assert measure_images(files_of(tmp_path), most=7) is None
    stages = []
    with watching(lambda stage, _: stages.append(stage)):
        assert measure_images(files_of(tmp_path), most=8)
    assert any("brightness" in each for each in stages)
    assert measure_images(files_of(tmp_path), most=0)
    (tmp_path / "val/cat/000.png").write_bytes(b"changed")
    assert measure_images(files_of(tmp_path), most=7) is None


def test_images_in_an_archive_are_measured(tmp_path):
    images = drawings(8)
    folder = saved(tmp_path / "pets", [*images[1:], images[0] // 4])
    archive = shutil.make_archive(str(tmp_path / "packed"), "gztar", folder)
    assert np.flatnonzero(groups(files_of(archive))["brightness", "dark"]).tolist() == [7]


def test_frames_of_a_video_file_are_measured(tmp_path, kit):
    images = open_devkit(kit.root).with_gt(VIDEO_FRAMES).images
    frames = [each // 4 if at < 5 else each for at, each in enumerate(drawings(20))]
    write_video(tmp_path / "clip.mp4", frames, 30)
    videos = {images.videos.names[0]: on_disk(tmp_path / "clip.mp4")}
    codes = measure_images(ImageFiles(FileIndex(images, []), videos, {}))[0].codes
    assert codes.tolist() == [0] * 5 + [1] * 15 + [NONE] * (len(images) - 20)
