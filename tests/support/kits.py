"""Generated devkits, and predictions of a chosen accuracy for them."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import savemat

FOLDERS = {"clsloc": "CLS-LOC", "det": "DET", "vid": "VID"}


def wnid(label):
    """Return a WNID for a class id. As in the real devkits, WNIDs do not sort in id order."""
    return f"n{label * 7919 % 1009:08d}"


def put(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def annotation(objects, size=(500, 375)):
    """Return VOC XML for objects (label, xmin, ymin, xmax, ymax), with a track id for video."""
    parts = [f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>"]
    for label, xmin, ymin, xmax, ymax, *track in objects:
        tracking = (
            f"<trackid>{track[0]}</trackid><occluded>{track[0] % 2}</occluded>" if track else ""
        )
        box = f"<xmax>{xmax}</xmax><xmin>{xmin}</xmin><ymax>{ymax}</ymax><ymin>{ymin}</ymin>"
        parts.append(f"<object>{tracking}<name>{wnid(label)}</name><bndbox>{box}</bndbox></object>")
    return "".join([*parts, "</annotation>"])


def write_task(root, word, gt, class_count, blacklist=(), sizes=None, test_names=()):
    """Write one task's files of a devkit. `gt` maps each image's name to its objects."""
    data, folder = root / "devkit/data", FOLDERS[word]
    put(
        data / f"map_{word}.txt",
        (f"{wnid(i)} {i} thing_{chr(97 + i % 26) * 2}{i}" for i in range(1, class_count + 1)),
    )
    put(root / f"ImageSets/{folder}/val.txt", (f"{name} {i}" for i, name in enumerate(gt, 1)))
    if test_names:
        put(
            root / f"ImageSets/{folder}/test.txt", (f"{n} {i}" for i, n in enumerate(test_names, 1))
        )
    for name, objects in gt.items():
        size = sizes[name] if sizes else (500, 375)
        put(root / f"Annotations/{folder}/val/{name}.xml", [annotation(objects, size)])
    if word == "clsloc":
        put(
            data / "ILSVRC2015_clsloc_validation_ground_truth.txt",
            (o[0][0] for o in gt.values()),
        )
    if word != "vid":
        put(data / f"ILSVRC2015_{word}_validation_blacklist.txt", blacklist)
    return root


def write_box_cache(root, word, gt):
    """Write the ground truth in the organisers' .mat format, with its narrow integer types."""
    labels, boxes = (np.empty((1, len(gt)), object) for _ in range(2))
    for place, objects in enumerate(gt.values()):
        labels[0, place] = np.array([[each[0] for each in objects]], np.uint8)
        boxes[0, place] = np.array([each[1:5] for each in objects], np.uint16).reshape(-1, 4).T
    path = root / f"devkit/data/ILSVRC2015_{word}_validation_ground_truth.mat"
    ids = np.arange(1, len(gt) + 1, dtype=np.uint16)[:, None]
    savemat(path, {"gt_img_ids": ids, "gt_obj_labels": labels, "gt_obj_bboxes": boxes})
    return path


def write_parsing_kit(root, masks):
    put(
        root / "objectInfo150.txt",
        ["Idx\tRatio\tTrain\tVal\tName", *(f"{i}\t0.1\t9\t9\tstuff {i}" for i in range(1, 151))],
    )
    write_masks(root / "annotations/validation", masks)
    return root


def write_masks(path, masks):
    """Write masks as PNGs into a folder, and also into a zip if `path` ends in .zip."""
    folder = path.with_suffix("")
    for name, mask in masks.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(
            folder / f"{name}.png"
        )
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name in masks:
                archive.write(folder / f"{name}.png", f"{name}.png")
    return path


def _box(random, size):
    width, height = (int(random.integers(30, side * 0.7)) for side in size)
    x, y = int(random.integers(0, size[0] - width)), int(random.integers(0, size[1] - height))
    return x, y, x + width, y + height


@dataclass
class Kit:
    root: Path
    gt: dict = field(repr=False)
    sizes: dict = field(repr=False)

    CLASSES = {"clsloc": 400, "det": 60, "vid": 8}  # noqa: RUF012
    BLACKLISTED = (3, 50, 51, 200)

    @classmethod
    def generate(cls, root):
        random, gt, sizes = np.random.default_rng(1), {"clsloc": {}, "det": {}, "vid": {}}, {}
        # Some classes are far commoner than others, as people and dogs are.
        shares = random.permutation(1 / np.arange(1, 61))
        for number in range(1, 601):
            name = f"ILSVRC2012_val_{number:08d}"
            size = sizes[name] = [(500, 375), (640, 420), (375, 500), (500, 333)][number % 4]
            gt["clsloc"][name] = [(int(random.integers(1, 401)), *_box(random, size))]
            labels = random.choice(60, random.integers(0, 5), p=shares / shares.sum()) + 1
            if number <= 300:
                gt["det"][name] = [(int(label), *_box(random, size)) for label in labels]
        for video in range(12):
            starts = [(int(random.integers(1, 9)), _box(random, (450, 300))) for _ in range(2)]
            for frame in range(20 + 2 * video):
                name = f"ILSVRC2015_val_{video:08d}/{frame:06d}"
                sizes[name] = 640, 360
                moved = np.array([4, 1, 4, 1]) * frame
                gt["vid"][name] = [(c, *(b + moved).tolist(), t) for t, (c, b) in enumerate(starts)]
        tests = {
            "clsloc": [f"ILSVRC2012_test_{number:08d}" for number in range(1, 1201)],
            "det": [f"ILSVRC2012_test_{number:08d}" for number in range(1, 601)],
            "vid": [f"ILSVRC2015_test_{n // 100:08d}/{n % 100:06d}" for n in range(1500)],
        }
        blacklists = {"clsloc": cls.BLACKLISTED, "det": [f"2 {wnid(1)}"], "vid": ()}
        for word, count in cls.CLASSES.items():
            write_task(root, word, gt[word], count, blacklists[word], sizes, tests[word])
        return cls(root, gt, sizes)

    def rows(self, task, skill=0.8, seed=0):
        """Return valid predictions, of which a share of about `skill` is correct."""
        random = np.random.default_rng(seed)
        if task in ("cls", "loc"):
            return [self._top5(random, name, skill, task) for name in self.gt["clsloc"]]
        word, rows = "det" if task == "det" else "vid", []
        for index, (name, objects) in enumerate(self.gt[word].items(), 1):
            for label, *box in objects:
                track = [box.pop()] if word == "vid" else []
                if random.random() > skill:
                    box = _box(random, self.sizes[name])
                    label = (
                        label
                        if task == "track"
                        else int(random.integers(1, self.CLASSES[word] + 1))
                    )
                ids = [index, label, *(track if task == "track" else [-1] * len(track))]
                rows.append([*ids, round(random.random(), 6), *self._near(random, box, name)])
        return rows

    def _near(self, random, box, name):
        limits = np.tile(self.sizes[name], 2) - 1
        return np.clip(box + random.normal(0, 1.5, 4), 0, limits).round(2).tolist()

    def _top5(self, random, name, skill, task):
        label, *box = self.gt["clsloc"][name][0]
        labels = [
            each for each in (random.choice(400, 6, replace=False) + 1).tolist() if each != label
        ][:5]
        if random.random() < skill:
            labels[int(random.choice(5, p=[0.8, 0.08, 0.06, 0.03, 0.03]))] = label
        if task == "cls":
            return labels
        return [value for each in labels for value in (each, *self._near(random, box, name))]
