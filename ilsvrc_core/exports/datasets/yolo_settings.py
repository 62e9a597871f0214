"""Points the data.yaml or obj.data of a YOLO dataset's copy at the copy's own files."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence

from ilsvrc_core.exports.datasets.file_tree import FileTree, text_content
from ilsvrc_core.files.lists import read_text
from ilsvrc_core.formats.yolo.paths import located
from ilsvrc_core.formats.yolo.settings import CLASS_LISTS, SPLIT_KEYS, Settings

_DARKNET_LINE = re.compile(r"(?m)^([ \t]*(\w+)[ \t]*=[ \t]*)(.*?)(?=[ \t]*\r?$)")


def yaml_value(text: str) -> str:
    """Return text as a YAML value, in quotes unless it is plainly a path."""
    is_plain = re.fullmatch(r"[A-Za-z][\w-]*[/.][\w./-]+", text, re.ASCII)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def keep_settings(settings: Settings, paths: Mapping[str, Sequence[str]], tree: FileTree) -> None:
    """Plan the dataset's description. `paths` has each split's folders or lists in the copy."""
    file = settings.file
    if file.name in CLASS_LISTS:
        tree.keep(file, file.name)
        return
    moved = {
        split: new
        for split, new in paths.items()
        if list(new) != list(map(posixpath.normpath, settings.splits[split]))
    }
    before = read_text(file)
    if file.name.endswith(".data"):
        text = _darknet_text(before, settings, moved, tree)
    else:
        text = _yaml_text(before, moved)
    tree.files[file.name] = file if text == before else text_content(text)
    if text != before:
        tree.notes.append(f"The paths in {file.name} are changed to lead to the copy's own files.")


def _yaml_text(text: str, moved: Mapping[str, Sequence[str]]) -> str:
    """Replace the moved splits' values, and remove `path`. Comments and all else stay."""
    import yaml

    mapping = yaml.compose(text, yaml.BaseLoader)
    assert mapping is not None
    for key, value in reversed(mapping.value):
        name, start, end = str(key.value).lower(), key.start_mark.index, value.end_mark.index
        # The end of a list on several lines is the start of the next key.
        while isinstance(value, yaml.SequenceNode) and not value.flow_style and value.value:
            value = value.value[-1]
            end = value.end_mark.index
        if name == "path" and value.value:
            # Without it, Ultralytics too starts from the folder of the file.
            text = f"{text[:start]}path:{text[end:]}"
        elif new := moved.get(SPLIT_KEYS.get(name, "")):
            values = ", ".join(map(yaml_value, new))
            text = f"{text[:start]}{key.value}: {f'[{values}]' if new[1:] else values}{text[end:]}"
    return text


def _darknet_text(
    text: str, settings: Settings, moved: Mapping[str, Sequence[str]], tree: FileTree
) -> str:
    def line(found: re.Match[str]) -> str:
        start, key, value = found.groups()
        if key == "names" and (names := located(value, [settings.home])):
            return start + tree.keep(names, names.name)
        return start + moved.get(SPLIT_KEYS.get(key, ""), [value])[0]

    return _DARKNET_LINE.sub(line, text)
