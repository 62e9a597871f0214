"""Short, distinct display names for files."""

import os
from collections.abc import Sequence
from pathlib import Path


def short_names(paths: Sequence[Path]) -> list[str]:
    """Return each file's name, with as many parent folders as are needed to distinguish it."""
    # Links are not followed, so that a name is made of the parts that the user knows.
    all_parts = [Path(os.path.normpath(path.absolute())).parts for path in paths]

    def shortest(parts: tuple[str, ...]) -> str:
        others = [each for each in all_parts if each != parts]
        depth = 1
        while any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        return Path(*parts[-depth:]).as_posix()

    return list(map(shortest, all_parts))


def name_among(path: Path, paths: Sequence[Path]) -> str:
    """Return the shortest name that distinguishes `path` from `paths`."""
    return short_names([path, *paths])[0]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Return unique short names. A repeated file gets its position, from 1, as in "a (2)"."""
    names = short_names(paths)
    # Another round is needed only if a file is itself called "a (2)".
    while len(set(names)) < len(names):
        names = [
            f"{name} ({place})" if names.count(name) > 1 else name
            for place, name in enumerate(names, 1)
        ]
    return names


def brief_name(name: str) -> str:
    """Return an image's or video's name without "ILSVRC<year>_", which all of them share."""
    return (name.startswith("ILSVRC") and name.partition("_")[2]) or name
