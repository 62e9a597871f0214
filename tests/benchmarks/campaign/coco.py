"""Cases on COCO datasets: results JSON from simulated detectors and from DETR."""

import json
import zipfile
from functools import cache

import numpy as np

from ilsvrc_core import open_devkit
from tests.benchmarks.campaign import coco_damage, coco_worlds, models
from tests.benchmarks.campaign.cases import Case

_TEST_SHARE = 0.15
_REAL = {
    "tiny-val2017": "tiny-val2017/annotations/instances_val2017.json",
    "val2014-100": "val2014-100/instances_val2014_100.json",
}


class CocoCase(Case):
    def open_dataset(self, folder):
        return open_devkit(self.world.write(folder))

    def write(self, output, stem):
        records = [
            {"image_id": int(image), "category_id": int(label), "bbox": box, "score": score}
            for image, label, score, *box in output.tolist()
        ]
        (path := stem.with_suffix(".json")).write_text(json.dumps(records))
        return path

    def is_restored(self, copy, *, with_labels=True):
        path = copy.path
        if path.suffix == ".zip":
            path = next(zipfile.Path(path).iterdir())
        table, valid = coco_worlds.table_of(json.loads(path.read_text())), self.output
        ids = [0, 1, 2] if with_labels else [0, 2]
        return (
            table.shape == valid.shape
            and np.allclose(table[:, ids], valid[:, ids], rtol=0, atol=1e-4)
            and models.are_close(table[:, 3:], valid[:, 3:])
        )


class Coco:
    def __init__(self, data, _):
        self._document = cache(lambda name: coco_worlds.real_document(data / "coco" / _REAL[name]))
        detr = data / "coco/tiny-val2017/detr-resnet-50-bbox.json"
        self._detr = cache(lambda: json.loads(detr.read_text()))

    def _real(self, name, split):
        return coco_worlds.CocoWorld(name, self._document(name), split)

    def draw(self, random, *, is_damaged):
        split = "test" if random.random() < _TEST_SHARE else "val"
        source = str(random.choice(["DETR", *_REAL, "generated"], p=[0.17, 0.1, 0.18, 0.55]))
        if source == "DETR":
            world, threshold = self._real("tiny-val2017", split), random.choice([0, 0.05, 0.5, 0.9])
            model, rows = "DETR", world.rows_of(self._detr())
            rows = rows[rows[:, 2] >= threshold]
            world.name += f", scores from {threshold}"
        else:
            is_real = source in _REAL
            world = self._real(source, split) if is_real else coco_worlds.generated(random, split)
            model = models.choose(models.BOX_MODELS, random, is_damaged=is_damaged)
            rows = models.detections(world, model, random)
        if len(rows) < 15:
            return self.draw(random, is_damaged=is_damaged)
        if not is_damaged:
            model, rows = models.sometimes_partial(world, model, rows, random)
        return CocoCase("coco-box", world, model, world.encoded(rows), coco_damage.DAMAGES)
