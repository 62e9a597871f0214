"""Infer from its name which dataset split a folder or file belongs to."""

import re
from functools import lru_cache

_SPLIT_IN_NAME = re.compile(r"(?:^|[_-])(train|val|test)(?:ing|idation)?(?=$|[_-])")
_SPLIT_WORD = re.compile(
    r"(?<![a-z])(?:mini)?(trainval|train|val|test)(?:ing|id|idation|set)?(?![a-z])"
)
_SPLIT_NAME = re.compile(
    r"(\w*img_)?(train(ing)?|val(id(ation)?)?|test(ing)?)([_-]?(\d+|set|dev\d*|images|data))?",
    re.IGNORECASE,
)
_BULK_SUFFIXES = (".jpeg", ".jpg", ".png", ".xml", ".mp4")


def splits_in(name: str) -> set[str]:
    """Return which of "train", "val" and "test" occur in a name such as `ILSVRC2012_img_val`."""
    return set(_SPLIT_IN_NAME.findall(name))


def usual_split_name(name: str) -> str:
    """Return the split in a name such as `valid` or `instances_val2017.json`, here "val".

    The result is "train", "val", "trainval" or "test". It is empty if the name mentions no split,
    or several.
    """
    found = set(_SPLIT_WORD.findall(name.lower()))
    return found.pop() if len(found) == 1 else ""


def is_split_name(name: str) -> bool:
    """Return whether a folder's name is essentially a split name, such as `valid` or `val2017`."""
    return bool(_SPLIT_NAME.fullmatch(name))


def is_named_for_training(name: str) -> bool:
    """Return whether a name mentions the training split and no other."""
    return splits_in(name) == {"train"}


def is_training_file(path: str) -> bool:
    """Return whether an archive member is an image, video or annotation of the training split.

    The innermost folder that mentions a split decides, so a dataset that was packed inside a folder
    such as `training/` keeps its validation files.
    """
    folder, _, file = path.rpartition("/")
    return (
        _is_training_folder(folder)
        and file.lower().endswith(_BULK_SUFFIXES)
        and not ("_val_" in file or "_test_" in file)
    )


@lru_cache(maxsize=4096)
def _is_training_folder(folder: str) -> bool:
    innermost = next(filter(splits_in, reversed(folder.split("/"))), "")
    return is_named_for_training(innermost)
