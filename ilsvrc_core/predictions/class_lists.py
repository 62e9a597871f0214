"""Finding the list of class names that a model saved together with its predictions."""

import re
from collections.abc import Mapping
from typing import Any

from ilsvrc_core.predictions.records import is_nested

ClassList = Mapping[int, str]
"""A mapping from class number to class name."""

_BY_NUMBER = re.compile(r"(id|idx|index|int)_?(2|to)_?(label|class|name)s?", re.IGNORECASE)
_BY_NAME = re.compile(
    r"(label|class|name)s?_?(2|to)_?(id|idx|index)s?|class_indices", re.IGNORECASE
)
_EITHER_WAY = re.compile(r"(class|label)_?(names|map(ping)?)|classes|categories", re.IGNORECASE)


def split_off_class_list(content: Mapping[str, Any]) -> tuple[dict[str, Any], ClassList]:
    """Split saved content into its other items and its class list, which is empty if absent.

    The list may be nested one level down, as in a model's `config`.
    """
    # Next to arrays, a plain list could be a column, so the task recognises it by its content.
    takes_plain_list = any(map(is_nested, content.values()))
    if all(isinstance(each, Mapping) for each in content.values()) and (
        len({tuple(each) for each in content.values()}) == 1
    ):
        # pandas' JSON stores each column as a mapping from row number to value.
        return dict(content), {}
    rest = {}
    found: ClassList = {}
    for key, value in content.items():
        class_list = _class_list(key, value, takes_plain_list=takes_plain_list)
        if not class_list and isinstance(value, Mapping) and len(value) < 500:
            inner = (_class_list(str(k), v, takes_plain_list=True) for k, v in value.items())
            class_list = next(filter(None, inner), {})
        if class_list and len(content) > 1:
            found = class_list
        else:
            rest[key] = value
    return rest, found


def _class_list(key: str, value: Any, *, takes_plain_list: bool) -> ClassList:
    # Under the key `names`, a list holds image names, and only a mapping holds class names.
    is_named = any(each.fullmatch(key) for each in (_BY_NUMBER, _BY_NAME, _EITHER_WAY))
    if not is_named and not (key == "names" and isinstance(value, Mapping)):
        return {}
    if isinstance(value, list) and takes_plain_list:
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        return {}
    has_names = not _BY_NAME.fullmatch(key) and all(isinstance(e, str) for e in value.values())
    pairs = list(value.items()) if has_names else [(number, name) for name, number in value.items()]
    is_list = all(re.fullmatch(r"\d{1,6}", str(n)) and isinstance(name, str) for n, name in pairs)
    # A column of labels repeats class names, whereas a class list does not.
    if not is_list or len({name for _, name in pairs}) < 0.99 * len(pairs):
        return {}
    return dict(sorted((int(number), name) for number, name in pairs))
