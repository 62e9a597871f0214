"""Read the images, categories and ground-truth objects of a COCO annotation file into arrays."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.data.run_lengths import DAMAGED, RunLengths, as_rle
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import LARGEST_EXACT, NONE, Flags, Floats, Ints
from ilsvrc_core.support.cache import Arrays, cached, pack_texts
from ilsvrc_core.support.errors import BAD_JSON, InspectorError, ParseError, reason
from ilsvrc_core.support.parallel import process_map
from ilsvrc_core.support.progress import report

_LIST_OF_OBJECTS = re.compile(rb'"(images|annotations|categories)"\s*:\s*\[\s*\{')
_BEFORE_THE_LISTS = re.compile(rb'"(info|licenses|description|meta\w*)"\s*:')
_HEAD_BYTES, _LONG_HEAD_BYTES = 1 << 16, 1 << 26
_BAD_GZIP = (zlib.error, EOFError, gzip.BadGzipFile)
# Parsing more bytes than this would hold the GIL long enough to freeze the window.
_WORTH_A_WORKER = 3 << 20

Content = bytes | dict[str, Any]
"""The text of an annotation file, or what `json.loads` makes of it."""


def is_annotation_file(file: Entry) -> bool:
    """Return whether a file starts like a COCO annotation or `image_info` file."""
    if not file.name.lower().endswith((".json", ".json.gz")):
        return False
    with suppress(InspectorError, *_BAD_GZIP):
        for most in (_HEAD_BYTES, _LONG_HEAD_BYTES):
            head = _decompressed(file.read(limits.TEXT_BYTES, most), most, is_whole=False)
            if not head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
                return False
            if _LIST_OF_OBJECTS.search(head):
                # Label Studio's notes.json lists only categories.
                return len(head) >= most or bool(re.search(rb'"(images|annotations)"', head))
            if not _BEFORE_THE_LISTS.search(head):
                return False
    return False


def _decompressed(content: bytes, most: int, *, is_whole: bool = True) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    decompressed = bytearray()
    with gzip.GzipFile(fileobj=io.BytesIO(content)) as file, suppress(*[EOFError] * (not is_whole)):
        while len(decompressed) < most and (part := file.read1(1 << 20)):
            decompressed += part
    return bytes(decompressed)


def read_objects(file: Entry) -> Arrays:
    """Read a COCO annotation file, except for its masks, into the arrays of `parse_objects`."""
    return _parse_cached(file, "coco", parse_objects)


def read_object_masks(file: Entry) -> RunLengths:
    """Read the mask of each object, in the order of `read_objects`.

    This is a separate step because rasterising polygons is slow.
    """
    return RunLengths(**_parse_cached(file, "coco-masks", parse_masks))


def _parse_cached(file: Entry, kind: str, parse: Callable[[bytes], Arrays]) -> Arrays:
    return cached(kind, [file.stamp], lambda: work_on_text(file, parse))


def work_on_text(file: Entry, work: Callable[[Any], Arrays], *more: object) -> Arrays:
    """Call `work` with a file's text, or with (text, *more). A large one goes to a worker."""

    def waiting() -> None:
        report(f"Reading {file.name}")

    waiting()
    try:
        content = _decompressed(file.read(), limits.WHOLE_FILE_BYTES.most + 1)
        limits.WHOLE_FILE_BYTES.enforce(len(content), file)
        item = (content, *more) if more else content
        if len(content) < _WORTH_A_WORKER:
            return work(item)
        (arrays,) = process_map(work, [item], waiting)
    except (ParseError, *_BAD_GZIP) as error:
        raise InspectorError(
            f"{file} is not a valid COCO annotation file: {reason(error)}."
        ) from error
    return arrays


@contextmanager
def _as_parse_error() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ParseError(f"the key {error} is missing") from error
    except BAD_JSON as error:
        raise ParseError(reason(error)) from error


class Document(NamedTuple):
    """A parsed annotation file. Its records are sorted as `parse_objects` describes."""

    whole: dict[str, Any]
    """The file as it is, which shares its records with the other fields."""
    images: list[Any]
    categories: list[Any]
    objects: list[Any]
    """The annotations whose image and category are listed. pycocotools ignores the others."""
    image: list[int]
    label: list[int]
    written_objects: int
    """The number of annotations in the file, or NONE if it has none."""
    respelled_objects: int
    """The number of annotations that give a numeric id as a string, or the reverse."""
    file_order: list[int]
    """The index in `images` of each image, in file order."""


def _with_other_spellings(position_of: dict[Any, int]) -> dict[Any, int]:
    """Return the id lookup extended so that "7" also finds the id 7, and 7 finds the id "007"."""
    others = {
        int(id_) if isinstance(id_, str) else str(id_): position
        for id_, position in position_of.items()
        if not isinstance(id_, str) or id_.isdecimal()
    }
    return others | position_of


def read_document(content: Content) -> Document:
    """Parse an annotation file. Invalid content raises one of BAD_JSON."""
    document = json.loads(content.decode("utf-8-sig")) if isinstance(content, bytes) else content
    images, categories = (
        sorted(document[key], key=lambda each: (isinstance(each["id"], str), each["id"]))
        for key in ("images", "categories")
    )
    if all(isinstance(each["id"], str) and each["id"].isdecimal() for each in categories):
        categories.sort(key=lambda each: int(each["id"]))
    image_of, label_of = (
        {each["id"]: position for position, each in enumerate(records)}
        for records in (images, categories)
    )
    for key, records, distinct in (
        ("images", images, image_of),
        ("categories", categories, label_of),
    ):
        if not records or len(distinct) < len(records):
            raise ValueError(
                f"two of its {key} have the same id" if records else f"it lists no {key}"
            )
    written = document.get("annotations") or []
    is_listed = [e["image_id"] in image_of and e["category_id"] in label_of for e in written]
    if not all(is_listed):
        image_of, label_of = map(_with_other_spellings, (image_of, label_of))
    objects = [e for e in written if e["image_id"] in image_of and e["category_id"] in label_of]
    objects.sort(key=lambda each: image_of[each["image_id"]])
    return Document(
        document,
        images,
        categories,
        objects,
        [image_of[each["image_id"]] for each in objects],
        [label_of[each["category_id"]] for each in objects],
        len(written) or NONE,
        len(objects) - sum(is_listed),
        [image_of[each["id"]] for each in document["images"]],
    )


def _size_of(image: Mapping[str, Any]) -> tuple[int, int]:
    return int(image.get("width") or 0), int(image.get("height") or 0)


def _boxes(document: Document) -> Floats:
    """Return (objects, 4) boxes as x, y, w, h. An object without a bbox gets its mask's box."""
    objects = document.objects
    boxes = np.array([each.get("bbox") or [0] * 4 for each in objects], np.float64)
    boxes = boxes.reshape(len(objects), 4)
    if not np.isfinite(boxes).all():
        raise ValueError("a bbox contains a value that is not a finite number")
    if lacking := [row for row, each in enumerate(objects) if not each.get("bbox")]:
        masks = _masks(document, lacking, np.array(list(map(_size_of, document.images))))
        if (masks.area == DAMAGED).any():
            raise ValueError("an annotation has neither a bbox nor a segmentation")
        boxes[lacking] = masks.tight_boxes()
    return boxes


def _has_swapped_size(sizes: Ints, image: Ints, boxes: Floats) -> Flags:
    """Return (images,) flags for the images whose boxes show that width and height are swapped.

    Sizes are often copied from an array's shape, or recorded before a photo was rotated upright.
    """
    extent = np.zeros(sizes.shape)
    np.maximum.at(extent, image, boxes[:, :2] + boxes[:, 2:])
    # Annotations often reach a few pixels past the edge.
    overflows, overflows_swapped = ((extent > 1.1 * e).any(axis=1) for e in (sizes, sizes[:, ::-1]))
    is_swapped = overflows & (extent <= sizes[:, ::-1] + 2).all(axis=1) & (sizes > 0).all(axis=1)
    are_all_swapped = is_swapped.sum() >= 3 and not (overflows_swapped & ~overflows).any()
    return np.asarray(sizes[:, 0] != sizes[:, 1] if are_all_swapped else is_swapped)


def _sizes(document: Document, boxes: Floats) -> tuple[Ints, Flags]:
    """Return the corrected (images, 2) widths and heights, and (images,) flags for swapped ones."""
    sizes = np.array(list(map(_size_of, document.images)), np.int32)
    is_swapped = _has_swapped_size(sizes, np.array(document.image, np.intp), boxes)
    return np.where(is_swapped[:, None], sizes[:, ::-1], sizes), is_swapped


def _masks(document: Document, rows: Iterable[int], sizes: Ints) -> RunLengths:
    heights_and_widths = sizes[:, ::-1].tolist()
    return RunLengths.of(
        as_rle(document.objects[row].get("segmentation"), *heights_and_widths[document.image[row]])
        for row in rows
    )


def _class_ids(categories: list[Any]) -> list[int]:
    """Return integer category ids. String ids become 1, 2, ... unless all are distinct numbers."""
    ids = [each["id"] for each in categories]
    if any(isinstance(each, str) for each in ids):
        numbers = [int(e) if isinstance(e, str) and e.isdecimal() else NONE for e in ids]
        are_numbers = NONE not in numbers and len(set(numbers)) == len(ids)
        ids = numbers if are_numbers else list(range(1, len(ids) + 1))
    if not all(each % 1 == 0 and 0 <= each < 2**31 for each in ids):
        raise ValueError("its category ids must be integers from 0 to 2,147,483,647")
    return ids


def parse_objects(content: Content) -> Arrays:
    """Parse COCO annotation JSON into arrays, without the masks.

    Images and categories are sorted by id, and objects by image. If any image id is a string or
    does not fit a float64 exactly, images are numbered from 1 and `text_ids` holds the original
    ids.
    """
    with _as_parse_error():
        document = read_document(content)
        images, categories, objects = document.images, document.categories, document.objects
        ids = [each["id"] for each in images]
        are_numbers = all(
            not isinstance(e, str) and e % 1 == 0 and abs(e) < LARGEST_EXACT for e in ids
        )
        boxes = _boxes(document)
        sizes, is_swapped = _sizes(document, boxes)
        area = np.array([each.get("area") for each in objects], np.float64)
        object_ids = [each.get("id") for each in objects]
        return {
            "image_ids": np.array(ids if are_numbers else range(1, len(ids) + 1), np.int64),
            "text_ids": pack_texts(() if are_numbers else map(str, ids)),
            "quotes_ids": np.array(isinstance(ids[-1], str)),
            "file_order": np.array(document.file_order, np.int32),
            "file_names": pack_texts(
                str(e.get("file_name") or e.get("coco_url") or e["id"]) for e in images
            ),
            "sizes": sizes,
            "swapped_sizes": is_swapped,
            "class_ids": np.array(_class_ids(categories), np.int64),
            "class_text_ids": pack_texts(
                str(e["id"]) for e in categories if isinstance(categories[-1]["id"], str)
            ),
            "class_names": pack_texts(str(each.get("name", each["id"])) for each in categories),
            "image": np.array(document.image, np.int32),
            "label": np.array(document.label, np.int32),
            "boxes": boxes,
            "area": area.reshape(len(objects)),
            "crowd": np.array([bool(int(each.get("iscrowd") or 0)) for each in objects], bool),
            "has_id_zero": np.array([each == 0 for each in object_ids], bool),
            "has_mask": np.array([bool(each.get("segmentation")) for each in objects], bool),
            "written_objects": np.array(document.written_objects),
            "respelled_objects": np.array(document.respelled_objects),
            "without_boxes": np.array(sum(not each.get("bbox") for each in objects)),
            "repeated_ids": np.array(len(objects) - len(set(object_ids))),
            "has_scores": np.array(bool(objects) and all("score" in each for each in objects)),
        }


def parse_masks(content: Content) -> Arrays:
    """Parse the masks of COCO annotation JSON, and return the fields of a `RunLengths`."""
    with _as_parse_error():
        document = read_document(content)
        sizes, _ = _sizes(document, _boxes(document))
        return vars(_masks(document, range(len(document.objects)), sizes))
