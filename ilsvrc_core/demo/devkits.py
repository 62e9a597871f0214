"""Writes the demo's images and ground truth in the layouts of the official datasets."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image
from scipy.io import savemat

from ilsvrc_core.demo import scenes
from ilsvrc_core.demo.catalogue import (
    ANCESTORS,
    CLSLOC_CLASSES,
    DET_CLASSES,
    KINDS,
    PARSING_IDS,
    VID_CLASSES,
)
from ilsvrc_core.demo.other_datasets import write_class_folders, write_coco
from ilsvrc_core.demo.prediction_files import (
    add_parsing_masks,
    prepared,
    save_image,
    save_video,
    write_ilsvrc_predictions,
    write_rows,
)
from ilsvrc_core.demo.relations import write_relations
from ilsvrc_core.demo.scenes import FRAMES, VIDEOS, ImageAnnotation, Scene
from ilsvrc_core.support.progress import report

_DEVKIT = "ILSVRC/devkit/data"


def write_datasets(folder: Path) -> None:
    """Write all demo datasets, their prediction files and image features into a folder."""
    for task, classes in (("clsloc", CLSLOC_CLASSES), ("det", DET_CLASSES), ("vid", VID_CLASSES)):
        rows = ((KINDS[name].wnid, number, name) for number, name in enumerate(classes, 1))
        write_rows(folder / _DEVKIT / f"map_{task}.txt", rows)
    _write_hierarchy(folder / _DEVKIT / "meta_clsloc.mat")
    gt_objects = _write_clsloc(folder), _write_det(folder), _write_vid(folder)
    _write_parsing(folder)
    _write_segmented_videos(folder)
    write_ilsvrc_predictions(folder / "submissions", *gt_objects)


def _with_progress(drawn: Iterable[Scene], count: int, start: float, end: float) -> Iterator[Scene]:
    for number, scene in enumerate(drawn):
        report("Generating the demo", start + (end - start) * number / count)
        yield scene


def _write_clsloc(folder: Path) -> list[ImageAnnotation]:
    rng = Random("clsloc")
    kinds = rng.sample(CLSLOC_CLASSES * 5, len(CLSLOC_CLASSES) * 5)
    names = _write_lists(folder, "CLS-LOC", "ILSVRC2012", len(kinds))
    drawn = _with_progress((scenes.portrait(kind, rng) for kind in kinds), len(kinds), 0, 0.25)
    portraits = list(drawn)
    write_class_folders(folder, portraits)
    annotations = [
        _write_scene(folder, "CLS-LOC", *pair) for pair in zip(names, portraits, strict=True)
    ]
    features = list(map(_feature_vector, portraits))
    np.save(folder / "features.npy", np.array(features, dtype=np.float32))
    stem = folder / _DEVKIT / "ILSVRC2015_clsloc_validation"
    write_rows(Path(f"{stem}_ground_truth.txt"), ([CLSLOC_CLASSES.index(k) + 1] for k in kinds))
    write_rows(Path(f"{stem}_blacklist.txt"), [[23], [47]])
    return annotations


def _feature_vector(scene: Scene) -> np.ndarray:
    """Return features of the object's edges and aspect ratio, invariant to horizontal flips."""
    left, top, right, bottom = box = scene.objects[0].box
    patch = np.asarray(scene.image.crop(box).resize((33, 33), Image.Resampling.BOX), np.float32)
    changes = np.abs([np.diff(patch, axis=0)[:, 1:], np.diff(patch, axis=1)[1:]]).sum(axis=-1)
    cells = np.sqrt(changes.reshape(2, 8, 4, 8, 4).sum(axis=(2, 4)))
    edges = (cells + cells[..., ::-1])[..., :4].ravel()
    return np.append(edges / np.linalg.norm(edges), np.log((right - left) / (bottom - top)) / 2)


def _write_det(folder: Path) -> list[ImageAnnotation]:
    rng = Random("det")
    counts = [0 if number == 29 else rng.randint(2, 6) for number in range(47)]
    names = _write_lists(folder, "DET", "ILSVRC2013", len(counts) + 1)
    drawn = _with_progress(
        chain([scenes.showpiece()], scenes.crowds(counts, rng)), len(names), 0.25, 0.55
    )
    landscapes = list(drawn)
    write_coco(folder, landscapes[:24])
    annotations = [
        _write_scene(folder, "DET", *pair) for pair in zip(names, landscapes, strict=True)
    ]
    blacklist = ((index, KINDS[annotations[index - 1][1][0].kind].wnid) for index in (19, 38))
    write_rows(folder / _DEVKIT / "ILSVRC2015_det_validation_blacklist.txt", blacklist)
    return annotations


def _write_vid(folder: Path) -> list[ImageAnnotation]:
    names = iter(_write_lists(folder, "VID", "ILSVRC2015", len(VIDEOS) * FRAMES))
    annotations, filmed = [], []
    for number, video in enumerate(VIDEOS):
        start = 0.55 + 0.05 * number
        drawn = _with_progress(scenes.film(*video, Random(number)), FRAMES, start, start + 0.05)
        as_video = number == len(VIDEOS) - 1
        frames = list(drawn)
        for scene, name in zip(frames, names, strict=False):
            annotations.append(_write_scene(folder, "VID", name, scene, with_image=not as_video))
        filmed.append((Path(name).parent.name, frames))
        if as_video:
            save_video(frames, folder / f"ILSVRC/Data/VID/snippets/val/{filmed[-1][0]}.mp4")
    write_relations(folder, filmed)
    return annotations


def _write_parsing(folder: Path) -> None:
    root, validation = folder / "ADEChallengeData2016", 16
    counts = [5] * (validation + 3)
    drawn = _with_progress(scenes.crowds(counts, Random("parsing"), True), len(counts), 0.75, 1)
    histograms = []
    for number, scene in enumerate(drawn, 1):
        if number > validation:
            save_image(scene.image, root / f"images/testing/ADE_test_{number - validation:08d}.jpg")
        elif scene.labels:
            name = f"ADE_val_{number:08d}"
            save_image(scene.image, root / f"images/validation/{name}.jpg")
            scene.labels.save(prepared(root / f"annotations/validation/{name}.png"))
            add_parsing_masks(folder / "submissions/parsing", name, scene.labels, first=number == 1)
            histograms.append(scene.labels.histogram())
    pixels = np.array(histograms)
    rows = (
        (i, f"{pixels[:, i].sum() / pixels.sum():.4f}", 0, np.count_nonzero(pixels[:, i]), name)
        for name, i in PARSING_IDS.items()
    )
    write_rows(root / "objectInfo150.txt", [("Idx", "Ratio", "Train", "Val", "Name"), *rows], "\t")


def _write_segmented_videos(folder: Path) -> None:
    root = folder / "parsed-clips"
    for number, name in enumerate(("lane", "lake")):
        report("Generating the demo", 1)
        for frame, scene in enumerate(scenes.film(*VIDEOS[number], Random(number), True)):
            key = f"{name}/{frame:06d}"
            assert scene.labels is not None
            save_image(scene.image, root / f"images/validation/{key}.jpg")
            scene.labels.save(
                prepared(root / f"annotations/validation/{key}.png"), compress_level=1
            )
            add_parsing_masks(
                folder / "submissions/clips", key, scene.labels, first=not number + frame
            )
    shutil.copy(folder / "ADEChallengeData2016/objectInfo150.txt", root)


def _write_lists(folder: Path, task: str, release: str, count: int) -> list[str]:
    """Write the val and test image lists, and return the names of the val images."""

    def name(split: str, number: int) -> str:
        if task == "VID":
            return f"{release}_{split}_{number // FRAMES:08d}/{number % FRAMES:06d}"
        return f"{release}_{split}_{number + 1:08d}"

    for split, length in (("val", count), ("test", 2 * count)):
        rows = ((name(split, number), number + 1) for number in range(length))
        write_rows(folder / f"ILSVRC/ImageSets/{task}/{split}.txt", rows)
    return [name("val", number) for number in range(count)]


def _write_scene(
    folder: Path, task: str, name: str, scene: Scene, with_image: bool = True
) -> ImageAnnotation:
    if with_image:
        save_image(scene.image, folder / f"ILSVRC/Data/{task}/val/{name}.JPEG")
    video, _, stem = name.rpartition("/")
    lines = ["<annotation>", "\t" + _tags(folder=video or "val", filename=stem)]
    lines.append("\t" + _tags(size=_tags(width=scene.image.width, height=scene.image.height)))
    for track, (kind, (left, top, right, bottom), occluded) in enumerate(scene.objects):
        body = _tags(
            name=KINDS[kind].wnid, bndbox=_tags(xmin=left, ymin=top, xmax=right, ymax=bottom)
        )
        if task == "VID":
            body = _tags(trackid=track) + body + _tags(occluded=int(occluded), generated=0)
        lines.append("\t" + _tags(object=body))
    path = folder / f"ILSVRC/Annotations/{task}/val/{name}.xml"
    write_rows(path, ([line] for line in (*lines, "</annotation>")))
    return scene.annotation


def _tags(**elements: object) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for tag, content in elements.items())


def _write_hierarchy(path: Path) -> None:
    nodes = {name: (KINDS[name].wnid, ()) for name in CLSLOC_CLASSES} | ANCESTORS
    ids = {name: number for number, name in enumerate(nodes, 1)}
    heights: dict[str, int] = {}
    fields = "ILSVRC2014_ID", "WNID", "words", "children", "wordnet_height"
    synsets = np.empty((1, len(nodes)), dtype=[(field, object) for field in fields])
    for name, (wnid, children) in nodes.items():
        heights[name] = max((heights[child] + 1 for child in children), default=0)
        below = np.array([ids[child] for child in children], dtype=float)
        synsets[0, ids[name] - 1] = ids[name], wnid, name.replace("_", " "), below, heights[name]
    savemat(path, {"synsets": synsets})
