"""COCO annotation files: their images, categories and true objects, as arrays."""

import codecs
import json
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.formats.run_lengths import RunLengths, as_rle
from ilsvrc_core.formats.store import Entry
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.cache import Arrays, cached, pack_texts
from ilsvrc_core.support.errors import InspectorError, ParseError, reason
from ilsvrc_core.support.parallel import process_map
from ilsvrc_core.support.progress import report

_LIST_OF_OBJECTS = re.compile(rb'"(images|annotations|categories)"\s*:\s*\[\s*\{')
_HEAD_BYTES = 1 << 16
# Parsing more than this would hold the interpreter lock long enough to stall a window.
_WORTH_A_WORKER = 3 << 20
# Ids are read from results as floats.
_LARGEST_ID = 2**53


def is_annotation_file(file: Entry) -> bool:
    """Whether a file begins like COCO's annotations, or its `image_info`."""
    if not file.name.lower().endswith((".json", ".json.gz")):
        return False
    with suppress(InspectorError, zlib.error):
        head = _unpacked(file.read(limits.TEXT_BYTES, _HEAD_BYTES), _HEAD_BYTES)
        is_object = head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
        return is_object and bool(_LIST_OF_OBJECTS.search(head))
    return False


def _unpacked(content: bytes, most: int) -> bytes:
    is_gzipped = content.startswith(b"\x1f\x8b")
    return zlib.decompressobj(wbits=31).decompress(content, most) if is_gzipped else content


def read_objects(file: Entry) -> Arrays:
    """Images and categories by rising id, and the objects by image. See `parse_objects`."""
    return _parsed(file, "coco", parse_objects)


def read_object_masks(file: Entry) -> RunLengths:
    """The mask of each object of `read_objects`. Drawing polygons is slow, so it is kept apart."""
    return RunLengths(**_parsed(file, "coco-masks", parse_masks))


def _parsed(file: Entry, kind: str, parse: Callable[[bytes], Arrays]) -> Arrays:
    def build() -> Arrays:
        def waiting() -> None:
            report(f"Reading {file.name}")

        waiting()
        try:
            content = _unpacked(file.read(), limits.WHOLE_FILE_BYTES.most + 1)
            limits.WHOLE_FILE_BYTES.enforce(len(content), file)
            if len(content) < _WORTH_A_WORKER:
                return parse(content)
            (arrays,) = process_map(parse, [content], waiting)
        except (ParseError, zlib.error) as error:
            raise InspectorError(f"{file} is no COCO annotation file: {reason(error)}.") from error
        return arrays

    return cached(kind, [file.stamp], build)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ParseError(f"{error} is missing") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ParseError(reason(error)) from error


class _Document(NamedTuple):
    images: list[Any]
    categories: list[Any]
    objects: list[Any]
    """Those of a listed image and category. pycocotools never looks at the others."""
    image: list[int]
    label: list[int]
    written_objects: int
    """How many the file has, or NONE if it has no list of them."""


def _document(content: bytes) -> _Document:
    document = json.loads(content.decode("utf-8-sig"))
    images, categories = (
        sorted(document[key], key=itemgetter("id")) for key in ("images", "categories")
    )
    image_of, label_of = (
        {each["id"]: position for position, each in enumerate(records)}
        for records in (images, categories)
    )
    for key, records, distinct in (
        ("images", images, image_of),
        ("categories", categories, label_of),
    ):
        if not records or len(distinct) < len(records):
            raise ValueError(f"two of its {key} have one id" if records else f"it lists no {key}")
    written = document.get("annotations") or []
    objects = [e for e in written if e["image_id"] in image_of and e["category_id"] in label_of]
    objects.sort(key=lambda each: image_of[each["image_id"]])
    return _Document(
        images,
        categories,
        objects,
        [image_of[each["image_id"]] for each in objects],
        [label_of[each["category_id"]] for each in objects],
        len(written) or NONE,
    )


def _size_of(image: Mapping[str, Any]) -> tuple[int, int]:
    return int(image.get("width") or 0), int(image.get("height") or 0)


def parse_objects(content: bytes) -> Arrays:
    """Everything but the masks. Ids that are no whole numbers are kept as `text_ids`."""
    with _explaining():
        images, categories, objects, image, label, written = _document(content)
        ids = [each["id"] for each in images]
        are_numbers = all(
            not isinstance(e, str) and e % 1 == 0 and abs(e) < _LARGEST_ID for e in ids
        )
        if not all(each["id"] % 1 == 0 and 0 <= each["id"] < 2**31 for each in categories):
            raise ValueError("the ids of its categories are not whole numbers from 0")
        boxes = np.array([each["bbox"] for each in objects], np.float64).reshape(len(objects), 4)
        area = np.array([each.get("area") for each in objects], np.float64)
        if not np.isfinite(boxes).all():
            raise ValueError("a bbox holds something other than finite numbers")
        object_ids = [each.get("id") for each in objects]
        return {
            "image_ids": np.array(ids if are_numbers else range(1, len(ids) + 1), np.int64),
            "text_ids": pack_texts(() if are_numbers else map(str, ids)),
            "file_names": pack_texts(
                str(e.get("file_name") or e.get("coco_url") or e["id"]) for e in images
            ),
            "sizes": np.array(list(map(_size_of, images)), np.int32),
            "class_ids": np.array([each["id"] for each in categories], np.int64),
            "class_names": pack_texts(str(each.get("name", each["id"])) for each in categories),
            "image": np.array(image, np.int32),
            "label": np.array(label, np.int32),
            "boxes": boxes,
            "area": area.reshape(len(objects)),
            "crowd": np.array([bool(int(each.get("iscrowd") or 0)) for each in objects], bool),
            "has_id_zero": np.array([each == 0 for each in object_ids], bool),
            "has_mask": np.array([bool(each.get("segmentation")) for each in objects], bool),
            "written_objects": np.array(written),
            "repeated_ids": np.array(len(objects) - len(set(object_ids))),
            "has_scores": np.array(bool(objects) and all("score" in each for each in objects)),
        }


def parse_masks(content: bytes) -> Arrays:
    """The fields of a RunLengths."""
    with _explaining():
        document = _document(content)
        masks = (
            as_rle(each.get("segmentation"), *_size_of(document.images[image])[::-1])
            for each, image in zip(document.objects, document.image, strict=True)
        )
        return vars(RunLengths.of(masks))
