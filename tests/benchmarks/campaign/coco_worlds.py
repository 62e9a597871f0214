"""COCO datasets for the campaign: real annotations, and small generated ones."""

import json
from dataclasses import dataclass

import numpy as np

_IMAGE_SIZES = [(640, 480), (480, 640), (640, 427), (500, 375), (1280, 720), (1920, 1080)]
_IMAGE_SIZES += [(427, 640), (612, 612), (1024, 768), (720, 1280)]


@dataclass
class CocoWorld:
    """`gt` has rows of image position, class position and corners, without crowd regions."""

    name: str
    document: dict
    split: str = "val"
    is_video = False
    last_pixel = 0

    def __post_init__(self):
        images = sorted(self.document["images"], key=lambda each: each["id"])
        self.image_ids = np.array([each["id"] for each in images])
        self.class_ids = np.sort([each["id"] for each in self.document["categories"]])
        self.image_count, self.class_count = len(images), len(self.class_ids)
        self.sizes = np.array([(each["width"], each["height"]) for each in images])
        objects = [each for each in self.document["annotations"] if not each["iscrowd"]]
        self.gt = np.delete(self.rows_of(objects), 2, axis=1) - (1, 1, 0, 0, 0, 0)

    def rows_of(self, records):
        rows = self.decoded(table_of(records))
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def decoded(self, table):
        """Return a table as rows of image and class positions (from 1), score and corners."""
        images = np.searchsorted(self.image_ids, table[:, 0]) + 1
        labels = np.searchsorted(self.class_ids, table[:, 1]) + 1
        return np.column_stack([images, labels, table[:, 2:5], table[:, 3:5] + table[:, 5:]])

    def encoded(self, rows):
        """Return rows as a table of image id, category id, score and x y w h."""
        images, labels = rows[:, :2].astype(int).T - 1
        sides = (rows[:, 5:] - rows[:, 3:5]).round(5)
        return np.column_stack(
            [self.image_ids[images], self.class_ids[labels], rows[:, 2:5], sides]
        )

    def write(self, folder):
        is_test = self.split == "test"
        path = folder / ("image_info_test2017.json" if is_test else "instances_val2017.json")
        kept = {k: v for k, v in self.document.items() if not (is_test and k == "annotations")}
        path.write_text(json.dumps(kept))
        return path


def table_of(records):
    return np.array(
        [[e["image_id"], e["category_id"], e.get("score", 1), *e["bbox"]] for e in records], float
    )


def real_document(path):
    """Return real annotations without their polygons, which only slow the trials down."""
    document = json.loads(path.read_text())
    for each in document["annotations"]:
        each.pop("segmentation", None)
    return document


def _objects(image_sizes, class_count, random):
    """Return the images, classes and x y w h of objects. Each class has its own size and shape."""
    counts = 1 + random.poisson(random.choice([0, 1, 3, 7]), len(image_sizes))
    counts[random.random(len(counts)) < random.choice([0, 0, 0.1, 0.3])] = 0
    images = np.repeat(np.arange(len(counts)), counts)
    shares = random.dirichlet(np.full(class_count, random.choice([1, 5])))
    labels = random.choice(class_count, len(images), p=shares)
    scale = np.log(random.uniform(0.06, 0.45, class_count))[labels]
    scale += random.normal(0, 0.45, len(images))
    aspect = random.normal(0, 0.3, class_count)[labels] + random.normal(0, 0.15, len(images))
    sizes = image_sizes[images]
    sides = np.exp(scale[:, None] + aspect[:, None] * (1, -1)) * sizes.min(axis=1, keepdims=True)
    sides = sides.clip(4, 0.95 * sizes)
    centrality = random.choice([1, 2, 4])
    start = random.beta(centrality, centrality, sides.shape) * (sizes - sides)
    return images, labels, np.hstack([start, sides]).round(2)


def generated(random, split):
    image_count, class_count = int(20 * 15 ** random.random()), int(random.integers(1, 11))
    usual = random.permutation(_IMAGE_SIZES)[: random.choice([1, 3, 6, 10])]
    sizes = random.choice(usual, image_count)
    is_odd = random.random(image_count) < random.choice([0, 0.3, 1])
    sizes[is_odd] = random.integers(240, 1100, (is_odd.sum(), 2))
    first_image, first_class = random.integers(2, size=2).tolist()
    images, labels, boxes = (each.tolist() for each in _objects(sizes, class_count, random))
    document = {
        "images": [
            {"id": at + first_image, "file_name": f"photo_{at:04}.jpg", "width": w, "height": h}
            for at, (w, h) in enumerate(sizes.tolist())
        ],
        "categories": [
            {"id": at + first_class, "name": f"part {chr(97 + at)}"} for at in range(class_count)
        ],
        "annotations": [
            {"id": at, "image_id": image + first_image, "category_id": label + first_class}
            | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            for at, (image, label, box) in enumerate(zip(images, labels, boxes, strict=True), 1)
        ],
    }
    name = f"{image_count} images from {first_image}, {class_count} classes from {first_class}"
    return CocoWorld(name, document, split)
