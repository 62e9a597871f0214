"""Cases on ILSVRC's devkits: the official text files, and masks."""

from functools import cache, partial

import numpy as np

from ilsvrc_core.datasets.kinds import DETECTION_IMAGES, LABELLED_IMAGES, VIDEO_FRAMES
from tests.benchmarks.campaign import ilsvrc_damage, models
from tests.benchmarks.campaign.cases import Case
from tests.benchmarks.campaign.ilsvrc_worlds import box_worlds, parsing_worlds, track_world
from tests.benchmarks.inputs import write_rows
from tests.support.kits import write_masks

_TASK_SHARES = {"det": 0.36, "vid": 0.14, "track": 0.05, "cls": 0.19, "loc": 0.19, "parsing": 0.07}
_FULL_DEVKIT_SHARE = 0.05
_TEST_SHARE = 0.3


class IlsvrcCase(Case):
    def open_dataset(self, folder):
        return self.world.dataset_root

    def write(self, output, stem):
        if self.task == "parsing":
            named = zip(self.world.dataset.images.keys, output, strict=False)
            return write_masks(stem, dict(named))
        return write_rows(stem.with_suffix(".txt"), list(output.reshape(len(output), -1).T))

    def is_restored(self, copy, *, with_labels=True):
        rows, valid = copy.parsed.written, self.output
        if len(rows) != len(valid):
            return False
        if self.task == "parsing":
            return np.mean([(rows.pixels(at) == e).mean() for at, e in enumerate(valid)]) > 0.95
        if valid.ndim == 3:
            count = valid.shape[1]
            boxes = np.stack(rows.boxes, axis=2)[:, :count] if rows.boxes else valid[..., 1:]
            are_labels_equal = np.array_equal(rows.label[:, :count], valid[..., 0])
            return are_labels_equal and models.are_close(boxes, valid[..., 1:])
        track = [] if rows.track is None else [rows.track]
        labels = rows.label if with_labels else valid[:, 1]
        ids = np.column_stack([rows.image, labels, *track, rows.confidence])
        boxes = np.column_stack(rows.boxes)
        return np.array_equal(ids, valid[:, :-4]) and models.are_close(boxes, valid[:, -4:])


class Ilsvrc:
    def __init__(self, data, folder):
        kinds = {"det": DETECTION_IMAGES, "vid": VIDEO_FRAMES, "cls": LABELLED_IMAGES}
        makers = {task: partial(box_worlds, data, folder, kind) for task, kind in kinds.items()}
        makers["track"] = lambda: [track_world(data)]
        makers["parsing"] = partial(parsing_worlds, data, folder)
        self._worlds = {task: cache(make) for task, make in makers.items()}
        self._worlds["loc"] = self._worlds["cls"]

    def _world(self, task, split, *, is_full=False):
        """Return the best match. Not every task has a test split or a full devkit."""
        return max(self._worlds[task](), key=lambda e: (e.split == split, e.is_full == is_full))

    def draw(self, random, *, is_damaged):
        task = str(random.choice(list(_TASK_SHARES), p=list(_TASK_SHARES.values())))
        split = "test" if random.random() < _TEST_SHARE else "val"
        world = self._world(task, split, is_full=random.random() < _FULL_DEVKIT_SHARE)
        if task == "parsing":
            model = models.choose(models.MASK_MODELS, random, is_damaged=is_damaged)
            masks = models.masks(world, model, random)
            return IlsvrcCase(task, world, model, masks, ilsvrc_damage.MASKS)
        if task in ("cls", "loc"):
            model = models.choose(models.TOP5_MODELS, random, is_damaged=is_damaged)
            top5 = models.top5_predictions(world, model, random, with_boxes=task == "loc")
            damages = ilsvrc_damage.LOCALIZATION if task == "loc" else ilsvrc_damage.CLASSIFICATION
            return IlsvrcCase(task, world, model, top5, damages)
        model = models.choose(models.BOX_MODELS, random, is_damaged=is_damaged or task == "track")
        rows = models.detections(world, model, random, with_tracks=task == "track")
        if len(rows) < 100:
            return self.draw(random, is_damaged=is_damaged)
        if not is_damaged:
            model, rows = models.sometimes_partial(world, model, rows, random)
        return IlsvrcCase(task, world, model, rows, ilsvrc_damage.DETECTIONS)

    def strong_detector(self, split, random):
        world = self._world("det", split)
        rows = models.detections(world, "strong", random)
        return IlsvrcCase("det", world, "strong", rows, ilsvrc_damage.DETECTIONS)
