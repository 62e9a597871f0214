"""A mapping of boxes and labels for each image, as torchvision has them, or a COCO dictionary."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.data.run_lengths import RunLengths, encoded
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.in_memory import CocoInMemory
from ilsvrc_core.library.memory.kind import ARGUMENT_ORDER, About, AsGiven, Joined, MemoryKind
from ilsvrc_core.library.memory.labels import as_labels
from ilsvrc_core.predictions.arrays import PlainArrays, no_detections
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.support.arrays import Array, Floats, Ints
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.output import write_text
from ilsvrc_core.support.wording import listed

_MASK_TASK = "coco-mask"


def as_json(content: Any) -> str:
    """Return JSON for data that may hold arrays, tensors and the bytes of run lengths."""

    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode()
        if isinstance(value, Mapping):
            return dict(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"it holds a {type(value).__name__}")

    try:
        return json.dumps(content, default=plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise InspectorError(f"The input is not plain data: {reason(error)}.") from error


class _Boxes(NamedTuple):
    """The objects of a batch, image after image. Most arrays are (objects,)."""

    counts: Ints
    """(images,)"""
    boxes: Floats
    """(objects, 4): left, top, right and bottom."""
    labels: Array
    values: dict[str, Floats]
    """The scores of predictions, or the ground truth's optional fields, NaN where unknown."""
    masks: list[Any]
    image_ids: list[Any]

    @classmethod
    def joined(cls, parts: Sequence["_Boxes"]) -> "_Boxes":
        return cls(
            np.concatenate([each.counts for each in parts]),
            np.concatenate([each.boxes for each in parts]),
            _joined_labels([each.labels for each in parts]),
            {key: np.concatenate([e.values[key] for e in parts]) for key in parts[0].values},
            [mask for each in parts for mask in each.masks],
            [id_ for each in parts for id_ in each.image_ids],
        )


def _joined_labels(parts: Sequence[Array]) -> Array:
    # An empty list has no type, and would turn whole numbers into floats.
    return np.concatenate([each for each in parts if len(each)] or [np.empty(0, np.int64)])


def _has_mappings(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(
        isinstance(each, Mapping) and "category_id" not in each for each in given
    )


class BoxesInMemory(MemoryKind[_Boxes, _Boxes]):
    """Boxes are corners in pixels, and are scored by COCO's protocol."""

    noun = "boxes"
    unused_keywords: Sequence[str] = ("ignore",)

    def read_gt(self, given: Any) -> tuple[_Boxes, int]:
        return self._read("The ground truth", given, (), ("iscrowd", "difficult", "area")), len(
            given
        )

    def read_predictions(self, given: Any) -> tuple[_Boxes, int] | None:
        if not _has_mappings(given):
            return None
        return self._read("The predictions", given, ("scores",), ()), len(given)

    def _read(
        self, what: str, images: Sequence[Any], needed: Sequence[str], optional: Sequence[str]
    ) -> _Boxes:
        has_masks = self.task == _MASK_TASK
        keys = "labels", "masks" if has_masks else "boxes", *needed
        boxes: list[Array] = [np.empty((0, 4))]
        labels, masks = [], []
        values: dict[str, list[Array]] = {key: [np.empty(0)] for key in (*needed, *optional)}
        for at, image in enumerate(images):
            if not isinstance(image, Mapping) or any(key not in image for key in keys):
                raise InspectorError(
                    f"{what} must have {listed(keys)} for each image, and image {at} has not. "
                    f"{ARGUMENT_ORDER}"
                )
            labels.append(as_array("labels", image["labels"]).ravel())
            count = len(labels[-1])
            found: dict[str, Array] = {
                key: as_array(key, image[key]).ravel() for key in values if key in image
            }
            if has_masks:
                stack = as_array("masks", image["masks"])
                found["masks"] = stack.reshape(-1, *stack.shape[-2:]) if stack.size else stack[:0]
                masks += [encoded(each > 0.5) for each in found["masks"]]
                boxes.append(np.zeros((count, 4)))
            else:
                corners = as_array("boxes", image["boxes"])
                if corners.size and (corners.ndim > 2 or corners.shape[-1:] != (4,)):
                    raise InspectorError(f"{what} of image {at}: boxes must have the shape (n, 4).")
                boxes.append(found.setdefault("boxes", corners.reshape(-1, 4)))
            for key, each in found.items():
                if len(each) != count or each.dtype.kind not in "biuf":
                    raise InspectorError(
                        f"{what} of image {at} has {count} labels, and needs as many numbers "
                        f"in {key}."
                    )
            for key, parts in values.items():
                parts.append(found[key] if key in found else np.full(count, np.nan))
        return _Boxes(
            np.array(list(map(len, labels)), np.intp),
            np.concatenate(boxes, dtype=np.float64),
            as_labels(f"The labels of {what.lower()}", _joined_labels(labels)),
            {key: np.concatenate(parts, dtype=np.float64) for key, parts in values.items()},
            masks,
            [_single(image.get("image_id")) for image in images],
        )

    def joined(
        self, gt: Sequence[_Boxes], runs: Sequence[list[_Boxes] | AsGiven], about: About
    ) -> Joined:
        objects = _Boxes.joined(gt)
        whole = [run if isinstance(run, AsGiven) else _Boxes.joined(run) for run in runs]
        labels = [objects.labels, *(e.labels for e in whole if isinstance(e, _Boxes))]
        id_of, names = _class_ids(labels, about.class_names)
        ids = objects.image_ids
        # COCO's protocol breaks ties by image id, so real ids make the batches' order irrelevant.
        are_ids = all(isinstance(each, int) for each in ids) and len(set(ids)) == len(ids)
        ids = ids if are_ids else list(range(len(ids)))
        images = [{"id": e, "file_name": name} for e, name in zip(ids, about.names, strict=True)]
        owners = np.repeat(np.arange(len(ids)), objects.counts).tolist()
        for at, mask in zip(owners, objects.masks, strict=False):
            images[at]["height"], images[at]["width"] = mask["size"]
        document = {
            "images": images,
            "annotations": _annotations(objects, [ids[each] for each in owners], id_of),
            "categories": [{"id": id_, "name": name} for id_, name in names.items()],
        }
        given = [
            e.predictions if isinstance(e, AsGiven) else _results(e, ids, id_of) for e in whole
        ]
        task = _MASK_TASK if self.task == _MASK_TASK else "coco-box"
        return Joined(CocoInMemory(document, about.sources), given, task)

    def save(self, dataset: Dataset, folder: Path) -> list[str]:
        assert isinstance(dataset, CocoInMemory)
        write_text(folder / "instances_val.json", as_json(dataset.document))
        return [str(folder / "instances_val.json")]


def _single(value: Any) -> Any:
    """Return a number that may be wrapped in a tensor or a list of one."""
    if value is None or isinstance(value, int | str):
        return value
    array = as_array("image_id", value)
    return array.item() if array.size == 1 else None


def _class_ids(
    labels: Sequence[Array], class_names: Mapping[int, str]
) -> tuple[dict[Any, int], dict[int, str]]:
    """Return the id of each label that occurs, and the name of each id."""
    found = {label for each in labels for label in np.unique(each).tolist()}
    names = dict(class_names)
    if not names and len(set(map(type, found))) > 1:
        raise InspectorError("Some labels are names, and others are numbers. Give `classes`.")
    id_of: dict[Any, int] = {name: id_ for id_, name in names.items()}
    for label in sorted(found, key=lambda each: (isinstance(each, str), each)):
        id_ = max(names, default=-1) + 1 if isinstance(label, str) else label
        if id_ < 0:
            raise InspectorError(f"A box has the label {id_}. If it is padding, leave it out.")
        names.setdefault(id_of.setdefault(label, id_), str(label))
    return id_of, names or {0: "object"}


def _annotations(objects: _Boxes, image_ids: Sequence[int], id_of: Mapping[Any, int]) -> list[Any]:
    boxes = np.hstack([objects.boxes[:, :2], objects.boxes[:, 2:] - objects.boxes[:, :2]])
    if (boxes[:, 2:] < 0).any():
        raise InspectorError(
            "A ground-truth box has xmax < xmin or ymax < ymin. Boxes must be corners: "
            "xmin, ymin, xmax and ymax."
        )
    area: Array = boxes[:, 2] * boxes[:, 3]
    if objects.masks:
        masks = RunLengths.of(objects.masks)
        boxes, area = masks.tight_boxes(), masks.area
    area = np.where(np.isnan(objects.values["area"]), area, objects.values["area"])
    is_optional = (objects.values["iscrowd"] > 0) | (objects.values["difficult"] > 0)
    columns = objects.labels, boxes, area, is_optional.astype(int)
    rows = enumerate(zip(image_ids, *(each.tolist() for each in columns), strict=True), 1)
    annotations = [
        {
            "id": id_,
            "image_id": image,
            "category_id": id_of[label],
            "bbox": box,
            "area": size,
            "iscrowd": crowd,
        }
        for id_, (image, label, box, size, crowd) in rows
    ]
    for annotation, mask in zip(annotations, objects.masks, strict=False):
        annotation["segmentation"] = mask
    return annotations


def _results(run: _Boxes, image_ids: Sequence[int], id_of: Mapping[Any, int]) -> Any:
    """Return predictions in a form that names each one's image."""
    if not len(run.labels):
        return no_detections()
    distinct, place = np.unique(run.labels, return_inverse=True)
    labels = np.array([id_of[each] for each in distinct.tolist()])[place]
    images, scores = np.repeat(image_ids, run.counts), run.values["scores"]
    if not run.masks:
        return PlainArrays(images=images, labels=labels, scores=scores, boxes=run.boxes)
    rows = zip(images.tolist(), labels.tolist(), scores.tolist(), run.masks, strict=True)
    return [
        {"image_id": image, "category_id": label, "score": score, "segmentation": mask}
        for image, label, score, mask in rows
    ]


class CocoDictionary(BoxesInMemory):
    """What `json.load` gives for an annotation file, or pycocotools' `COCO`. It has no batches."""

    noun = "a COCO dictionary"
    unused_keywords = "ignore", "classes", "names"

    def read_gt(self, given: Any) -> tuple[Any, int]:
        document = json.loads(as_json(getattr(given, "dataset", given)))
        return document, len(document.get("images") or ())

    def read_predictions(self, given: Any) -> None:
        return None

    def joined(self, gt: Sequence[Any], runs: Sequence[Any], about: About) -> Joined:
        given = [getattr(each.predictions, "dataset", each.predictions) for each in runs]
        given = [no_detections() if isinstance(e, list) and not e else e for e in given]
        return Joined(CocoInMemory(gt[0], about.sources), given, self.task)
