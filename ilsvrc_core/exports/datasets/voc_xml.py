"""The XML file of one image, as Pascal VOC and ILSVRC have it: changed or new."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.gt_edits import BoxChange
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.exports.datasets.converting import plain_number
from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.voc import SIDES, parse_batch
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError

_DECLARATION = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml")
_NOT_ALLOWED = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def _add(parent: Element, **texts: object) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = _NOT_ALLOWED.sub("?", str(text))


def new_object(name: str, box: Corners, first_pixel: int, **flags: int) -> Element:
    """Return an <object>. `box` counts pixels from 0, and the file from `first_pixel`."""
    element = Element("object")
    _add(element, name=name, **flags)
    sides = {tag: plain_number(side + first_pixel) for tag, side in zip(SIDES, box, strict=True)}
    _add(SubElement(element, "bndbox"), **sides)
    return element


def new_file(image_name: str, size: Sequence[int], objects: Sequence[Element]) -> bytes:
    """Return the file of an image of this (width, height)."""
    root = Element("annotation")
    _add(root, filename=image_name)
    _add(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
    root.extend(objects)
    ElementTree.indent(root, "\t")
    return ElementTree.tostring(root, "unicode").encode() + b"\n"


def patched_file(
    dataset: Dataset, file: Entry, changes: Sequence[BoxChange], first_track: int = NONE
) -> bytes:
    """Return an image's file with its changes. Added objects get tracks from `first_track` on."""
    content = file.read(limits.XML_BYTES)
    # This also refuses what is not safe to parse.
    stored = parse_batch([(str(file), content)])
    builder = ElementTree.TreeBuilder(insert_comments=True, insert_pis=True)
    root = ElementTree.fromstring(content, ElementTree.XMLParser(target=builder))
    corners = (stored["boxes"] - dataset.first_pixel).tolist()
    unchanged = list(zip(root.findall("object"), stored["wnids"].tolist(), corners, strict=True))
    gt, keys = dataset.load(GT_BOXES), dataset.classes.keys
    for change in changes:
        if change.row == NONE:
            assert change.box is not None
            flags = {"difficult": 0, "truncated": 0} if dataset.first_pixel else {}
            if first_track != NONE:
                flags, first_track = {"trackid": first_track, "occluded": 0}, first_track + 1
            _append(root, new_object(keys[change.label], change.box, dataset.first_pixel, **flags))
            continue
        wanted = keys[gt.label[change.row]].encode(), list(gt.boxes.corners(change.row))
        if (found := next((each for each in unchanged if each[1:] == wanted), None)) is None:
            raise InspectorError(f"{file} lacks a corrected box that the .mat file has.")
        unchanged.remove(found)
        if change.label == NONE:
            _remove(root, found[0])
        else:
            _change(found[0], keys[change.label], change.box, dataset.first_pixel)
    text = ElementTree.tostring(root, "unicode") + "\n"
    if _DECLARATION.match(content):
        text = f'<?xml version="1.0" encoding="utf-8"?>\n{text}'
    return (text.replace("\n", "\r\n") if b"\r\n" in content else text).encode()


def _change(element: Element, name: str, box: Corners | None, first_pixel: int) -> None:
    texts = {"name": name}
    for tag, side in zip(SIDES, box or (), strict=False):
        texts[f"bndbox/{tag}"] = str(plain_number(side + first_pixel))
    for path, text in texts.items():
        child = element.find(path)
        assert child is not None
        child.text = text


def _remove(root: Element, element: Element) -> None:
    if at := list(root).index(element):
        root[at - 1].tail = element.tail
    root.remove(element)


def _append(root: Element, element: Element) -> None:
    """Add an element, with the indentation of the others."""
    gap = root.text or ""
    if "\n" in gap and len(root):
        ElementTree.indent(element, gap.rpartition("\n")[2], level=1)
        element.tail, root[-1].tail = root[-1].tail, gap
    root.append(element)
