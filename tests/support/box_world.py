"""Small sets of boxes, saved as datasets and kept as plain lists for the reference loops."""

from tests.support import kits
from tests.support.coco import CLASS_IDS, generate, outline, save_json, without


class World:
    """One set of boxes, saved both as a COCO dataset and as an ILSVRC devkit."""

    def __init__(self, folder, seed, **options):
        self.gt, results = generate(seed, 12, per_image=9, **options)
        self.results = without("segmentation", results)
        self.coco = [save_json(folder / name, each) for name, each in self._coco_files()]
        ids = sorted(each["id"] for each in self.gt["images"])
        self.objects = [[] for _ in ids]
        for each in self.gt["annotations"]:
            self.objects[ids.index(each["image_id"])].append(self._label_and_corners(each))
        self.rows = []
        for each in self.results:
            label, *corners = self._label_and_corners(each)
            self.rows.append((ids.index(each["image_id"]) + 1, label, each["score"], *corners))
        self._folder = folder

    def _coco_files(self):
        return ("instances.json", self.gt), ("results.json", self.results)

    @staticmethod
    def _label_and_corners(record):
        x, y, width, height = record["bbox"]
        return CLASS_IDS.index(record["category_id"]) + 1, x, y, x + width - 1, y + height - 1

    def ilsvrc(self, blacklist=()):
        named = {f"image_{at:04d}": each for at, each in enumerate(self.objects)}
        lines = [f"{index} {kits.wnid(label)}" for index, label in blacklist]
        root = kits.write_task(self._folder / "devkit", "det", named, len(CLASS_IDS), lines)
        kits.put(self._folder / "det.txt", (" ".join(map(str, row)) for row in self.rows))
        return root, self._folder / "det.txt"


def one_image(folder, objects, boxes):
    """Save COCO annotations and results for one image, and return their content and paths."""
    ids = {"image_id": 1, "category_id": 1}
    gt = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 400, "height": 400}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [
            ids | {"id": at, "bbox": box, "area": box[2] * box[3], "iscrowd": crowd}
            for at, (box, crowd) in enumerate(objects, 1)
        ],
    }
    results = [ids | {"bbox": box, "score": 1 / at} for at, box in enumerate(boxes, 1)]
    return gt, results, (save_json(folder / "g.json", gt), save_json(folder / "r.json", results))


def as_lists(gt, results, key="bbox"):
    """Return COCO records as the objects and detections of `reference_protocols`.

    A crowd becomes a difficult object. `key` is "bbox", or "segmentation" for run lengths.
    """
    images = {each["id"]: each for each in gt["images"]}

    def shape(record):
        if key == "segmentation":
            return outline(record["bbox"], images[record["image_id"]])
        x, y, width, height = record["bbox"]
        return x, y, x + width - 1, y + height - 1

    return (
        [(e["image_id"], e["category_id"], shape(e), e["iscrowd"]) for e in gt["annotations"]],
        [(e["image_id"], e["category_id"], e["score"], shape(e)) for e in results],
    )
