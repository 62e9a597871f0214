"""One set of objects and detections, written in each of the formats that teams have."""

import contextlib
import io
import json
from dataclasses import dataclass

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.support.drawing import put_image

NAMES = ["ant", "bee", "traffic light"]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def fields(*values):
    return " ".join(map(str, values)) + "\n"


def xml_of(size, objects):
    """Return an annotation, with a line for each of `objects`: name, four corners and any extra."""
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    lines = [
        f"<object><name>{name}</name>{''.join(rest[4:])}<bndbox>{sides.format(*rest)}</bndbox>"
        "</object>"
        for name, *rest in objects
    ]
    head = f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return "\n".join([head, *lines, "</annotation>"])


@dataclass
class Scenes:
    """Boxes are left, top, right and bottom, measured from the image's corner."""

    sizes: dict
    objects: list
    """(stem, class position, box)"""
    detections: list
    """(stem, class position, box, confidence)"""

    @classmethod
    def generate(cls, stem="img_{:03d}", count=40, seed=0):
        random = np.random.default_rng(seed)
        scenes = cls({}, [], [])
        for number in range(1, count + 1):
            name, size = stem.format(number), random.integers(200, 400, 2).tolist()
            scenes.sizes[name] = size
            for _ in range(random.integers(0, 5)):
                corner, label = random.integers(10, 110, 2), int(random.integers(3))
                box = np.r_[corner, corner + random.integers(20, 80, 2)]
                scenes.objects.append((name, label, box.tolist()))
                for _ in range(random.integers(0, 3) + (random.random() < 0.7)):
                    near = (box + random.normal(0, 2, 4)).round(2).tolist()
                    said = label if random.random() < 0.9 else int(random.integers(3))
                    scenes.detections.append((name, said, near, random.random()))
        return scenes

    def _fractions(self, stem, box):
        left, top, right, bottom = np.divide(box, self.sizes[stem] * 2).tolist()
        return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top

    def _by_image(self, folder, lines):
        folder.mkdir(parents=True, exist_ok=True)
        for stem, line in lines:
            with (folder / f"{stem}.txt").open("a") as file:
                file.write(line)
        return folder

    def put_images(self, folder):
        for stem, size in self.sizes.items():
            put_image(folder / f"{stem}.png", tuple(size))

    def put_labels(self, folder):
        rows = ((s, fields(label, *self._fractions(s, box))) for s, label, box in self.objects)
        return self._by_image(folder, rows)

    def yolo(self, root):
        self.put_images(root / "images/val")
        self.put_labels(root / "labels/val")
        put(root / "data.yaml", f"train: images/train\nval: images/val\nnames: {NAMES}\n")
        return root

    def put_xml(self, folder):
        objects_of = {stem: [] for stem in self.sizes}
        for stem, label, (x, y, *ends) in self.objects:
            objects_of.setdefault(stem, []).append((NAMES[label], x + 1, y + 1, *ends))
        for stem, size in self.sizes.items():
            put(folder / f"{stem}.xml", xml_of(size, objects_of[stem]))

    def voc(self, root):
        self.put_xml(root / "Annotations")
        self.put_images(root / "JPEGImages")
        put(root / "ImageSets/Main/val.txt", "\n".join(self.sizes))
        put(root / "ImageSets/Main/ant_val.txt", "".join(fields(each, 1) for each in self.sizes))
        return root

    def labelimg(self, root):
        self.put_xml(root)
        self.put_images(root)
        return root

    def _coco(self):
        ids = {stem: at for at, stem in enumerate(self.sizes, 1)}
        return {
            "images": [
                {"id": ids[stem], "file_name": f"{stem}.png", "width": width, "height": height}
                for stem, (width, height) in self.sizes.items()
            ],
            "categories": [{"id": at + 1, "name": name} for at, name in enumerate(NAMES)],
            "annotations": [
                {"id": at, "image_id": ids[stem], "category_id": label + 1, "iscrowd": 0}
                | {"bbox": [x, y, right - x, bottom - y], "area": (right - x) * (bottom - y)}
                for at, (stem, label, (x, y, right, bottom)) in enumerate(self.objects, 1)
            ],
        }

    def coco(self, root):
        put(root / "annotations/instances_val.json", json.dumps(self._coco()))
        self.put_images(root / "val")
        return root

    def records(self, first_class=1, id_of=lambda stem: int(stem) if stem.isdecimal() else stem):
        return [
            {"image_id": id_of(stem), "category_id": label + first_class, "score": score}
            | {"bbox": [x, y, right - x, bottom - y]}
            for stem, label, (x, y, right, bottom), score in self.detections
        ]

    def position_of(self, stem):
        return list(self.sizes).index(stem) + 1

    def results_json(self, folder, **options):
        return put(folder / "predictions.json", json.dumps(self.records(**options)))

    def yolo_labels(self, folder):
        rows = [(s, fields(c, *self._fractions(s, box), p)) for s, c, box, p in self.detections]
        return self._by_image(folder / "labels", rows)

    def text_by_image(self, folder, first_pixel=0):
        rows = [
            (stem, fields(NAMES[label], score, x + first_pixel, y + first_pixel, *ends))
            for stem, label, (x, y, *ends), score in self.detections
        ]
        return self._by_image(folder, rows)

    def text_by_class(self, folder, first_pixel=0):
        rows = [
            (f"comp4_det_val_{NAMES[c]}", fields(s, p, x + first_pixel, y + first_pixel, *ends))
            for s, c, (x, y, *ends), p in self.detections
        ]
        return self._by_image(folder, rows)

    def table(self, folder, first_pixel=0):
        rows = [
            f"{s}.png,{NAMES[c]},{p},{x + first_pixel},{y + first_pixel},{right},{bottom}\n"
            for s, c, (x, y, right, bottom), p in self.detections
        ]
        return put(
            folder / "boxes.csv", "".join(["image,label,score,xmin,ymin,xmax,ymax\n", *rows])
        )

    def renamed(self, stems):
        def rows_of(rows):
            return [(stems.get(stem, stem), *rest) for stem, *rest in rows]

        sizes = dict(rows_of(self.sizes.items()))
        return Scenes(sizes, rows_of(self.objects), rows_of(self.detections))

    def without(self, stems):
        return Scenes(
            {stem: size for stem, size in self.sizes.items() if stem not in stems},
            [each for each in self.objects if each[0] not in stems],
            [each for each in self.detections if each[0] not in stems],
        )

    def reference(self):
        """Return pycocotools' AP, AP50 and AP75."""
        with contextlib.redirect_stdout(io.StringIO()):
            gt = COCO()
            gt.dataset = self._coco() | {"info": {}}
            gt.createIndex()
            evaluator = COCOeval(gt, gt.loadRes(self.records(id_of=self.position_of)), "bbox")
            evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
        return evaluator.stats[:3].tolist()


def coco_aps(evaluation):
    return [evaluation.metrics[key] for key in ("coco_ap", "coco_ap50", "coco_ap75")]
