"""Reading a list of the classes of masks: their names, and perhaps their values and colours."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

from ilsvrc_core.files.lists import read_text, require_distinct
from ilsvrc_core.files.masks import VALUE_COUNT, WHITE, packed
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.errors import InspectorError, reason

USUAL_NAMES = (
    *("_classes.csv", "class_dict.csv", "classes.csv", "label_colors.txt", "labelmap.txt"),
    *("class_names.txt", "classes.txt", "classes.json", "id2label.json", "labels.txt"),
)
"""The files in which datasets list their classes, in order of priority."""

_GAP = r"[\s,;|:=()\[\]]+"
_FIELDS = {
    "id": r"(?P<id>-?\d{1,9})(?:\.0*)?",
    "name": r"(?P<name>.+?)",
    "colour": rf"(?P<colour>#[0-9a-fA-F]{{6}}|\d{{1,3}}(?:\.0*)?(?:{_GAP}\d{{1,3}}(?:\.0*)?){{2}})",
}
_FORMS = {
    form: re.compile(_GAP.join(_FIELDS[each] for each in form.split()))
    for form in (
        *("id colour name", "id name colour", "name id colour", "colour name", "name colour"),
        *("id name", "name id"),
    )
}
"""The orders of a line's fields, in the order in which they are tried."""
_HEADER = re.compile(r"(class|label|category)?[_ ]?(names?)?|classes|labels", re.IGNORECASE)
_COLUMNS = {
    "name": r"(class|label|category)?[_ ]?name|class|label|category",
    "id": r"(class|label|category|pixel)?[_ ]?(id|value|index)",
    "red": "r|red",
    "green": "g|green",
    "blue": "b|blue",
}
"""The names that a header may give each column."""
_MOST_TITLES = 5
_LONGEST_LINE = 500


class ListedClass(NamedTuple):
    """One line of a class list."""

    name: str
    value: int | None = None
    """The class's value in masks, if the list gives it."""
    colour: int | None = None
    """As 0xRRGGBB."""


def read_class_list(file: Entry) -> list[ListedClass]:
    """Read a text, CSV, JSON or YAML file with a class on each line or in each item."""
    text = read_text(file)
    is_structured = file.name.lower().endswith((".json", ".yaml", ".yml"))
    lines = _structured_lines(text, file) if is_structured else text.splitlines()
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise InspectorError(
            f"{file} has a line of over {_LONGEST_LINE} characters. Write one class on each line."
        )
    lines = _in_named_columns(lines, file)
    numbered = [
        (number, clean)
        for number, line in enumerate(lines, 1)
        if (
            clean := re.sub(
                r"^[\s,;|(\[]+|[\s,;|:]+$|(?<=\d)[)\]][\s,;|]*$", "", line.replace('"', "")
            )
        )
        # A comment, or Excel's hint at the separator. A line may also begin with a colour.
        and not re.match(r"#(?![0-9a-fA-F]{6}\b)|sep(=|$)", clean)
    ]
    classes = next(filter(None, (_in_form(e, numbered, file) for e in _FORMS)), None)
    if classes is None:
        names = [line for _, line in numbered]
        names = names[1:] if names and _HEADER.fullmatch(names[0]) else names
        # labelme's list begins with a name for -1.
        classes = [ListedClass(each) for each in names if each != "__ignore__"]
    if not classes:
        raise InspectorError(f"{file} lists no classes. Write one name on each line.")
    return classes


def _in_named_columns(lines: list[str], file: Entry) -> list[str]:
    """If a header names the columns, rewrite each row as "id, colour, name", and blank the rest."""
    for at, delimiter in product(range(min(len(lines), _MOST_TITLES + 1)), ",;\t|"):
        header = [each.strip(' "').lower() for each in lines[at].split(delimiter)]
        found = {
            role: places
            for role, pattern in _COLUMNS.items()
            if (places := [e for e, title in enumerate(header) if re.fullmatch(pattern, title)])
        }
        numbers = [each for each in ("id", "red", "green", "blue") if each in found]
        is_clear = all(len(each) == 1 for each in found.values()) and "name" in found
        # A column that is left out might be the colour, in one cell.
        if not is_clear or len(numbers) < 3 * bool(re.search("colou?r|rgb|hex", lines[at].lower())):
            continue
        if numbers == ["id"] or len(numbers) >= 3:
            places = [found[role][0] for role in (*numbers, "name")]
            rows = enumerate(lines[at + 1 :], at + 2)
            return [""] * (at + 1) + [_row(*each, delimiter, places, file) for each in rows]
    return lines


def _row(number: int, line: str, delimiter: str, places: Sequence[int], file: Entry) -> str:
    """Return the cells at `places`, which are numbers and then a name, or "" for an empty row."""
    if not line.strip(f' {delimiter}"') or line.startswith("#"):
        return ""
    with suppress(IndexError, ValueError, OverflowError, csv.Error):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        *numbers, name = (cells[each].strip() for each in places)
        if name and all(float(each).is_integer() for each in numbers):
            return ",".join([*(str(int(float(each))) for each in numbers), name])
    raise InspectorError(
        f"{file}, line {number}: expected a name and whole numbers under the header's columns, "
        f"but found {line[:60]!r}."
    )


def _in_form(form: str, lines: Sequence[tuple[int, str]], file: Entry) -> list[ListedClass]:
    """Return the classes if most lines have this form, or else none."""
    matches = [_FORMS[form].fullmatch(line) for _, line in lines]
    found = [each for each in matches if each]
    titles = next((at for at, each in enumerate(matches) if each), len(lines))
    has_title = 0 < titles <= _MOST_TITLES and len(found) == len(lines) - titles > 1
    # "class 1" and "class 2" are names, and not a name with an id.
    is_part_of_name = form.startswith("name id") and len({e["name"] for e in found}) < len(found)
    if is_part_of_name or not (has_title or 2 * len(found) > len(lines)):
        return []
    classes = []
    for at, ((number, line), match) in enumerate(zip(lines, matches, strict=True)):
        if at < titles and not re.search(rf"^\d+{_GAP}|\d{_GAP}\d+{_GAP}\d", line):
            continue
        if not match or not (listed := _class_of(match.groupdict())):
            raise InspectorError(
                f"{file}, line {number}: expected a line like {found[0][0]!r}, with values up to "
                f"65535 and colours up to 255, but found {line[:60]!r}."
            )
        classes.append(listed)
    require_distinct(file, [f"the value {e.value}" for e in classes if e.value is not None])
    return classes


def _class_of(fields: dict[str, str]) -> ListedClass | None:
    """Return the class in the fields of a line, or None if a number is out of range."""
    value = int(fields["id"]) if "id" in fields else None
    colour = None
    if (written := fields.get("colour", "")).startswith("#"):
        colour = int(written[1:], 16)
    elif written:
        channels = [int(float(each)) for each in re.split(_GAP, written)]
        if max(channels) > WHITE:
            return None
        colour = packed(*channels)
    if value is not None and not 0 <= value < VALUE_COUNT - 1:
        if value >= VALUE_COUNT:
            return None
        value = WHITE
    return ListedClass(fields["name"].strip(), value, colour)


def _structured_lines(text: str, file: Entry) -> list[str]:
    """Turn a JSON or YAML list of names, or a mapping of ids, names or colours, into lines."""
    import json

    import yaml

    try:
        content: Any = json.loads(text) if file.name.endswith(".json") else yaml.safe_load(text)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise InspectorError(f"{file} could not be read: {reason(error)}.") from error
    if isinstance(content, dict):
        content = next(
            (content[e] for e in ("id2label", "names", "classes") if e in content), content
        )
    items = content.items() if isinstance(content, dict) else ()
    rows = [[key, *(each if isinstance(each, list) else [each])] for key, each in items]
    rows += [[each] for each in content] if isinstance(content, list) else []
    if not all(isinstance(cell, str | int) for row in rows for cell in row):
        raise InspectorError(
            f"{file} must hold a list of class names, or map each id to a name, or each name to "
            "an id or a colour."
        )
    return [",".join(map(str, row)) for row in rows]
