"""Reads the file that describes a YOLO dataset: data.yaml, Darknet's obj.data or classes.txt."""

import math
import re
from itertools import islice
from typing import Any, NamedTuple

from ilsvrc_core.files.lists import read_text
from ilsvrc_core.files.splits import is_split_name, usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.yolo.paths import located
from ilsvrc_core.support.errors import InspectorError, reason

CLASS_LISTS = ("classes.txt", "_darknet.labels")
SPLIT_KEYS = {"val": "val", "valid": "val", "validation": "val", "test": "test", "train": "train"}
_HAS_CLASSES = re.compile(rb"(?m)^(\xef\xbb\xbf)?\s*[\"']?(names|nc)[\"']?\s*[:=]")
_HAS_SPLIT = re.compile(rb"(?mi)^(\xef\xbb\xbf)?\s*[\"']?(train|val\w*|test)[\"']?\s*[:=]")
_MOST_CLASSES = 1_000_000


class Settings(NamedTuple):
    """What a dataset's description says. Its `download` script is never read."""

    file: Entry
    home: Entry
    """The folder in which the dataset lies if `path` does not say otherwise."""
    names: list[str]
    splits: dict[str, list[str]]
    """The folders and list files of each split, as they are written."""
    path: str = ""
    keypoint_fields: int = 0


def settings_files(top: Entry) -> list[Entry]:
    """Return `top` if it is such a file, or else those in the folder `top`."""
    files = [top] if top.is_file else [top / name for name in top.visible_files if _is_named(name)]
    found = [each for each in files if _is_named(each.name) and _describes_a_dataset(each)]
    places = top.walk(lambda name: name == "labels" or is_split_name(name), depth=2)
    lists = (each / name for each in places for name in CLASS_LISTS if name in each.files)
    return found or list(islice(lists, 1))


def _is_named(name: str) -> bool:
    return name.endswith((".yaml", ".yml", ".data"))


def _describes_a_dataset(file: Entry) -> bool:
    if file.name == "data.yaml" and any(each.name == "labels" for each in file.parent.folders):
        return True
    head = file.read(most=1 << 20).replace(b"\0", b"").replace(b"\r", b"\n").lstrip(b"\xff\xfe")
    return bool(_HAS_CLASSES.search(head) and _HAS_SPLIT.search(head))


def _by_folder_names(file: Entry, top: Entry) -> Settings:
    """Describe the dataset in `top`, which has only a list of classes, by its usual layout."""
    images = top / "images" if any(each.name == "images" for each in top.folders) else top
    folders = (each for each in images.folders if is_split_name(each.name))
    start = "." if images == top else "images"
    splits = {usual_split_name(each.name): [f"{start}/{each.name}"] for each in folders}
    return Settings(file, top, _lines(file), splits or {"val": [start]})


def read_settings(file: Entry, top: Entry) -> Settings:
    """Read one of the `settings_files` of `top`, or raise InspectorError."""
    if file.name in CLASS_LISTS:
        return _by_folder_names(file, top)
    content = _darknet_settings(file) if file.name.endswith(".data") else _yaml_settings(file)
    splits = {
        split: list(map(str, value if isinstance(value, list) else [value]))
        for key, split in SPLIT_KEYS.items()
        if (value := content.get(key))
    }
    shape = [int(each) for each in re.findall(r"\d{1,4}", str(content.get("kpt_shape", "")))]
    path, keypoint_fields = str(content.get("path") or ""), math.prod(shape or [0])
    return Settings(file, file.parent, _class_names(content, file), splits, path, keypoint_fields)


def _lines(file: Entry) -> list[str]:
    return [line.strip() for line in read_text(file).rstrip().splitlines()]


def _darknet_settings(file: Entry) -> dict[str, Any]:
    pairs = (line.partition("=") for line in _lines(file) if not line.startswith("#"))
    content: dict[str, Any] = {key.strip(): value.strip() for key, _, value in pairs}
    if (names := located(content.get("names", ""), [file.parent])) is None or not names.is_file:
        raise InspectorError(f"{file} gives its class names in a file that was not found.")
    return content | {"names": _lines(names)}


def _yaml_settings(file: Entry) -> dict[str, Any]:
    import yaml

    try:
        # This loader makes only text, lists and mappings, so a class named "no" or "07" is kept.
        content = yaml.load(read_text(file), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise InspectorError(f"{file}{where}: invalid YAML: {problem or reason(error)}.") from None
    if not isinstance(content, dict):
        raise InspectorError(f"{file} is not a mapping with the keys names and val.")
    content = {
        key.lower(): value for key, value in content.items() if value not in ("null", "~", "None")
    }
    for key in (*SPLIT_KEYS, "path"):
        value = content.get(key, "")
        if not all(isinstance(e, str) for e in (value if isinstance(value, list) else [value])):
            raise InspectorError(f"In {file}, {key} must be a path or a list of paths.")
    return content


def _class_names(content: dict[str, Any], file: Entry) -> list[str]:
    names, count = content.get("names"), content.get("nc", "")
    count = int(count) if isinstance(count, str) and re.fullmatch(r"\d{1,9}", count) else 0
    if not names and 0 < count <= _MOST_CLASSES:
        return [f"class_{number}" for number in range(count)]
    if isinstance(names, dict):
        if set(names) != set(map(str, range(len(names)))):
            raise InspectorError(f"In {file}, the numbers under names must count up from 0.")
        names = [names[str(number)] for number in range(len(names))]
    if not names or not isinstance(names, list) or not all(isinstance(e, str) for e in names):
        raise InspectorError(f"In {file}, names must list the classes, as in [cat, dog].")
    if count not in (0, len(names)):
        raise InspectorError(f"In {file}, nc is {count}, but names has {len(names)} classes.")
    return names
