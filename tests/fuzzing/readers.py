"""Feeds bytes to each of the project's readers. They may raise only InspectorError."""

import io
import json
import tarfile
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.analysis.score_tables import score_tables
from ilsvrc_core.analysis.unofficial import unofficial_table
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.workflows.neighbours import Distance, Neighbours
from ilsvrc_core.workflows.repair import plan_repair
from ilsvrc_core.workflows.review import read_notes
from tests.support import coco, kits, label_tables, mask_folders, mot, relations
from tests.support.teams import Scenes

GT = {f"image_{n}": [(n % 3 + 1, n, 5, 60, 90)] for n in range(6)}
FRAMES = {f"clip_{n // 4}/{n % 4:06d}": [(1, n, 5, 60, 90, 0)] for n in range(12)}
DEVKIT_FILES = (
    "ImageSets/DET/val.txt",
    "devkit/data/map_det.txt",
    "devkit/data/ILSVRC2015_det_validation_blacklist.txt",
    "Annotations/DET/val/image_1.xml",
)


class Readers:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "kit"
        for word, gt, classes in (("clsloc", GT, 5), ("det", GT, 5), ("vid", FRAMES, 2)):
            tests = [name.replace("_", "_test_") + end for name in gt for end in "01"]
            kits.write_task(self.root, word, gt, classes, test_names=tests)
        self.dataset_root = open_devkit(self.root)
        self.scenes = open_devkit(
            kits.write_parsing_kit(folder / "scenes", {"a": np.ones((4, 4), np.uint8)})
        )
        self.rows = kits.put(folder / "rows.txt", ["1 4 0.5 1 5 60 90"])
        gt, results = coco.generate(image_count=2, per_image=2)
        _, related = relations.generate(folder / "vidvrd", videos=2, frames=6)
        coco_files = [
            coco.save_json(folder / name, content)
            for name, content in (("coco/truth.json", gt), ("coco.json", results[:4]))
        ]
        related = {name: rows[:2] for name, rows in related.items()}
        vidvrd = folder / "vidvrd", coco.save_json(folder / "vrd.json", {"results": related})
        kits.put(folder / "caffe/synsets.txt", ["n01440764", "n01443537"])
        listed = kits.put(folder / "caffe/val.txt", ["a1.JPEG 0", "a2.JPEG 1"])
        labels = kits.put(folder / "labels.csv", ["a1.JPEG,n01440764", "a2.JPEG,n01440764"])
        kits.put(folder / "kaggle/LOC_synset_mapping.txt", ["n01440764 tench", "n01443537 carp"])
        solved = ["a1,n01440764 1 2 30 40", "a2,n01443537 1 2 3 4 n01443537 5 6 7 8"]
        solution = kits.put(folder / "kaggle/LOC_val_solution.csv", solved)
        slices = kits.put(folder / "slices.csv", ["image,light,n", "image_1,dark,1", "image_2,,0"])
        np.savez(logits := folder / "logits.npz", logits=np.eye(2), names=["a1", "a2"])
        scenes = Scenes.generate(count=3)
        yolo, voc = scenes.yolo(folder / "yolo"), scenes.voc(folder / "voc")
        by_image, by_class = scenes.yolo_labels(folder / "run"), scenes.text_by_class(folder / "c4")
        gt_masks, predicted_masks = mask_folders.generate(class_count=3, count=2)
        masks = mask_folders.save(folder / "segmented", "masks/{}.png", gt_masks)
        predicted = mask_folders.save(folder / "predicted", "{}.png", predicted_masks)
        kits.put(masks / "class_dict.csv", ["name,r,g,b", "sky,0,0,9", "road,9,0,0", "car,0,9,0"])
        kits.put(masks / "val.txt", list(gt_masks))
        sequences, tracks = mot.write_benchmark(folder / "mot", frames=4, people=2)
        columns = {"image": ["a1.jpg", "a2.jpg"], "label": ["cat", "dog"]}
        table = label_tables.save(folder / "table/labels.csv", columns)
        own_gt = label_tables.save(folder / "own.csv", columns | {"prediction": ["cat", "cat"]})
        parquet = label_tables.save(folder / "run.parquet", columns | {"label": ["dog", "dog"]})
        save_file({"logits": np.eye(2) * 5 - 2}, tensors := folder / "run.safetensors")
        # A file to overwrite, and the dataset, predictions and slices to evaluate it with.
        self.scenarios = [
            *((each, *coco_files, None) for each in coco_files),
            (vidvrd[1], *vidvrd, None),
            (max((folder / "vidvrd/test").iterdir()), *vidvrd, None),
            (listed, listed.parent, labels, None),
            (labels, listed.parent, labels, None),
            (logits, listed.parent, logits, None),
            (solution, solution.parent, labels, None),
            (slices, self.root, self.rows, slices),
            (yolo / "data.yaml", yolo, by_image, None),
            (min((yolo / "labels/val").iterdir()), yolo, by_image, None),
            (min(by_image.iterdir()), yolo, by_image, None),
            (min(by_class.iterdir()), voc, by_class, None),
            (voc / "Annotations/img_001.xml", voc, by_class, None),
            (voc / "ImageSets/Main/val.txt", voc, by_class, None),
            (masks / "class_dict.csv", masks, predicted, None),
            (masks / "val.txt", masks, predicted, None),
            (masks / "masks/img_0.png", masks, predicted, None),
            (predicted / "img_0.png", masks, predicted, None),
            (min(tracks.iterdir()), sequences, tracks, None),
            (min(sequences.rglob("gt.txt")), sequences, tracks, None),
            (min(sequences.rglob("seqinfo.ini")), sequences, tracks, None),
            (table, table, parquet, None),
            (parquet, table, parquet, None),
            (tensors, table, tensors, None),
            (own_gt, own_gt, None, None),
        ]

    def feed(self, content):
        """Feed the reader that the first byte chooses, and return "result" or "message"."""
        readers = (
            *[self._predictions] * 4,
            self._masks,
            self._devkit_file,
            self._notes,
            self._features,
            self._archive,
            *(partial(self._scenario, *each) for each in self.scenarios),
        )
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                readers[sum(content[:1]) % len(readers)](content[1:])
        except InspectorError:
            return "message"
        return "result"

    def _file(self, name, content):
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def _use(self, evaluation):
        json.dumps(evaluation.to_json(), allow_nan=False)
        evaluation.result.scene(0)
        score_tables(evaluation.result)
        repair = plan_repair(evaluation, options=list(RepairOption))
        repair.changed_lines()
        with suppress(InspectorError):
            repair.save(self.folder / "copy", force=True)
        json.dumps(evaluation.analysis.to_json(), allow_nan=False)
        unofficial_table(evaluation.unofficial_metrics, evaluation.dataset)
        if evaluation.has_protocol_gap:
            evaluation.protocol_gap().to_json()

    def _predictions(self, content):
        task = (None, None, None, "cls", "loc", "det", "vid", "track")[len(content) % 8]
        self._use(evaluate(self.dataset_root, self._file("submission", content), task=task))

    def _masks(self, content):
        self._use(evaluate(self.scenes, self._file("masks.zip", content)))

    def _devkit_file(self, content):
        path = self.root / DEVKIT_FILES[sum(content[:1]) % len(DEVKIT_FILES)]
        self._scenario(path, self.root, self.rows, None, content[1:], task="det")

    def _scenario(self, path, dataset_root, predictions, slices, content, task=None):
        original = path.read_bytes()
        try:
            path.write_bytes(content)
            self._use(evaluate(dataset_root, predictions, slices=slices, task=task))
        finally:
            path.write_bytes(original)

    def _notes(self, content):
        read_notes(self._file("notes.json", content))

    def _features(self, content):
        path = self._file("features.npy" if content.startswith(b"\x93") else "features", content)
        Neighbours.load(path, self.dataset_root.with_gt(DETECTION_IMAGES).images).nearest(
            0, Distance.RELU
        )

    def _archive(self, content):
        open_devkit(self._file("kit.tar", content)).summaries()

    def seeds(self):
        record = '{"image_id": 1, "category_id": 4, "score": 0.5, "bbox": [1, 2, 3, 4]}'
        texts = [
            "1 1 0.5 0 5 60 90\n2 2 .9 1 5 60 90\n4 4 1e-3 1 2 3 4\n",
            "1 1 0 0.5 0 5 60 90\n2 1 0 0.5 1 5 60 90\n5 1 -1 0.5 1 5 60 90\n",
            "1 2 3\n2\n3 1\n1\n2\n3\n",
            "1 0 5 60 90 2 1 1 9 9\n" * 6,
            f"ImageId,PredictionString\nimage_1,{kits.wnid(2)} 1 5 60 90\n",
            "\ufeff# note\nfile;pred;score\nimage_0.JPEG;1;0,5\n",
            ",image,class,score,x1,y1,x2,y2\n0,1,1,0.5,0,5,60,90\n",
            "PredictionString,ImageId,note\n2 1 5 60 90,image_1,a\n",
            f"[{record}]",
            f"[{record}, {record}, {record}]",
        ]
        yield from (b"\0" + text.encode() for text in texts)
        yield (
            b"\4"
            + kits.write_masks(
                self.folder / "seed.zip", {"a": np.ones((4, 4), np.uint8)}
            ).read_bytes()
        )
        yield from (
            bytes([5, n]) + (self.root / name).read_bytes() for n, name in enumerate(DEVKIT_FILES)
        )
        for notes in sorted((Path(__file__).parents[1] / "fixtures").glob("notes-*.json")):
            yield b"\6" + notes.read_bytes()
        for number, (path, *_) in enumerate(self.scenarios, 9):
            yield bytes([number]) + path.read_bytes()
        yield b"\7image_0\tab\t1\t-2\nimage_1\tcd\t0\t3\n"
        matrix, archive = io.BytesIO(), io.BytesIO()
        np.save(matrix, np.ones((6, 2), np.float32))
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as tar:
            tar.add(self.root / DEVKIT_FILES[0], DEVKIT_FILES[0])
            tar.add(self.root / DEVKIT_FILES[1], DEVKIT_FILES[1])
        yield from (b"\7" + matrix.getvalue(), b"\x08" + archive.getvalue()[:3072])
