"""Find a split's files in the dataset's folders and in the extra data that the user added."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ilsvrc_core.datasets.file_index import FileIndex, FilesByFolder
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.files.splits import splits_in
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.progress import report

ANY = "*"
"""A wildcard for a split or a kind key, which searches the folders of all splits or kinds."""

_KIND_IN_NAME = re.compile(r"(?:^|[_/])(CLS-LOC|DET|VID)(?=$|[_/.])")
_DATA_FILE = re.compile(
    r".*\.(jpe?g|xml|mp4|mat)|(image_sizes|VID_val_videos)\.txt|real\.json", re.IGNORECASE
)


def is_data_file(name: str) -> bool:
    """Return whether a file with this name could be read as input from a folder of extra data."""
    return bool(_DATA_FILE.fullmatch(name))


def with_suffixes(
    folders: Iterable[tuple[Entry, list[str]]], suffixes: Collection[str]
) -> FilesByFolder:
    """Return the folders that have files with one of these suffixes, each with those files."""
    endings = tuple(each for suffix in suffixes for each in (suffix, suffix.upper()))
    fitting = ((folder, [f for f in files if f.endswith(endings)]) for folder, files in folders)
    return [(folder, files) for folder, files in fitting if files]


@dataclass(frozen=True, eq=False)
class Sources:
    """The folders and archives in which to look for a dataset's files.

    A `kind_key` argument is the `Kind.key` that names ILSVRC's folders, such as "DET".
    """

    roots: Sequence[Entry]
    """The dataset's own folders and archives."""
    data: Sequence[Entry]
    """The extra folders, archives and files that the user added, as with `--data`."""
    classes: Entry | None = None
    """The user's own list of the classes of segmentation masks, as with `--classes`."""
    ignore: str | None = None
    """The mask values that the user wants ignored, as with `--ignore`."""

    def folders(self, split: str = "", kind_key: str = "") -> Iterator[tuple[Entry, list[str]]]:
        """Yield each folder with its files, unless named for another `split` or `kind_key`."""

        def belongs(name: str) -> bool:
            splits, kind_keys = splits_in(name), _KIND_IN_NAME.findall(name)
            return (not splits or split in (*splits, ANY)) and (
                not kind_keys or kind_key in (*kind_keys, ANY)
            )

        seen = set()
        for root in (*self.roots, *self.data):
            if root.is_file:
                yield root.parent, [root.name]
            for folder in root.walk(belongs):
                if str(folder) not in seen:
                    seen.add(str(folder))
                    report("Looking for files")
                    yield folder, folder.files

    def index(
        self, images: ImageList, split: str, kind_key: str, suffixes: Collection[str]
    ) -> FileIndex:
        """Find each listed image's file, among those with one of these suffixes."""
        folders = with_suffixes(self.folders(split, kind_key), suffixes)
        folders.sort(key=lambda each: kind_key in _KIND_IN_NAME.findall(str(each[0])))
        video = "/[^/]+" if images.is_video else ""
        is_official = re.compile(
            rf"(^|/)(Annotations|Data)/{kind_key}/{re.escape(split)}{video}$"
        ).search
        return FileIndex(
            images, folders, {folder for folder, _ in folders if is_official(folder.path)}
        )

    def find(self, pattern: str, split: str = "", kind_key: str = "") -> Entry | None:
        """Return the first file whose path ends with the regular expression `pattern`, or None."""
        folder_pattern, _, file_pattern = pattern.rpartition("/")
        matches = re.compile(file_pattern).fullmatch
        for folder, files in self.folders(split, kind_key):
            if re.search(f"{folder_pattern}$", folder.path):
                for file in filter(matches, files):
                    return folder / file
        return None
