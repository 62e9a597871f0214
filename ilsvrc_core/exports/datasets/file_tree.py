"""The files of a dataset's copy, which are planned first and then written all or not at all."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.support.errors import InspectorError, OutputExistsError
from ilsvrc_core.support.output import whole_file, whole_folder
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import listed

Content = Entry | Callable[[], bytes]
"""A file to take over as it is, or a function that makes a new one."""

_MANIFEST = ".ilsvrc-export"
"""Lists the files of a copy, so that `--force` never removes any others."""
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')


def safe_name(text: str) -> str:
    """Return a name that every system allows for a visible file or folder."""
    return _UNSAFE.sub("_", text) or "_"


def text_content(text: str) -> Content:
    """Return the content of a new UTF-8 text file."""
    return lambda: text.encode(errors="surrogateescape")


def lines_content(lines: Sequence[str]) -> Content:
    """Return the content of a new text file with these lines."""
    return text_content("".join(f"{line}\n" for line in lines))


def image_path(dataset: Dataset, image: int, file: Entry) -> str:
    """Return the name of an image's file, with the folders that tell it from its namesakes."""
    return "/".join([*map(safe_name, dataset.images.keys[image].split("/")[:-1]), file.name])


class FileTree:
    """The planned files by their paths in the copy, and what the user should know about them."""

    def __init__(self, found_at: Entry | None, *, is_whole: bool) -> None:
        self._found_at = found_at
        self.has_all_splits = is_whole
        self.is_whole = is_whole and not (found_at and found_at.is_file)
        """Whether the copy has everything in the dataset's folder, and not just some splits."""
        self.bases: list[Entry] = []
        """A file in one of these folders has the same path in the copy as in the first such."""
        self.files: dict[str, Content] = {}
        self.empty_folders: list[str] = []
        self.annotation_files: dict[str, bool] = {}
        """The files that hold a whole ground truth by themselves, and whether each is changed."""
        self.notes: list[str] = []

    @property
    def top(self) -> Entry:
        """The dataset's folder, or the folder of its file."""
        assert self._found_at is not None
        return self._found_at.parent if self._found_at.is_file else self._found_at

    def start_from(self, *bases: Entry) -> None:
        """Set the `bases`, and take over the dataset's folder if the copy is whole."""
        self.bases = list(bases)
        if self.is_whole:
            self.keep_folder(self.top)

    def path_of(self, entry: Entry) -> str | None:
        """Return the path that a file or folder has in the copy, or None if no base has it."""
        for base in self.bases:
            are_on_disk = isinstance(base.store, Disk) and isinstance(entry.store, Disk)
            start = f"{base.path.rstrip('/')}/" if base.path else ""
            if (are_on_disk or base.store is entry.store) and f"{entry.path}/".startswith(start):
                return entry.path[len(start) :]
        return None

    def keep(self, file: Entry, otherwise: str) -> str:
        """Take over a file, at `otherwise` if no base has it. Return its path in the copy."""
        path = self.path_of(file) or otherwise
        self.files.setdefault(path, file)
        return path

    def keep_image(self, dataset: Dataset, image: int, file: Entry) -> None:
        """Take over an image whose path an annotation gives, and put it there if possible."""
        written = dataset.images.names[image].replace("\\", "/")
        *folders, name = written.removeprefix("./").split("/")
        is_usable = name == file.name and all(safe_name(each) == each for each in folders)
        otherwise = f"{safe_name(dataset.split)}/{image_path(dataset, image, file)}"
        self.keep(file, "/".join([*folders, name]) if folders and is_usable else otherwise)
        if folders and not is_usable and self.path_of(file) is None:
            self.notes.append(
                f"The annotations keep their paths to images outside the dataset. The copy has "
                f"those images in {safe_name(dataset.split)}, so correct the paths first."
            )

    def keep_folder(self, folder: Entry, above: frozenset[str] = frozenset()) -> None:
        """Take over all visible files in and below a folder. `above` guards against loops."""
        report("Listing files")
        real = os.path.realpath(folder.path) if isinstance(folder.store, Disk) else folder.path
        if (start := self.path_of(folder)) is None or real in above:
            return
        # Ultralytics keeps the parsed labels in a .cache file, which would be out of date.
        names = [name for name in folder.visible_files if not name.endswith(".cache")]
        for name in names:
            self.files.setdefault(posixpath.join(start, name), folder / name)
        if start and not (names or folder.folders):
            self.empty_folders.append(start)
        for child in folder.folders:
            self.keep_folder(child, above | {real})

    def free_path(self, path: str) -> str:
        """Return `path`, with a number added to the file's name if it is taken."""
        (stem, suffix), number = posixpath.splitext(path), 1
        while path in self.files:
            number += 1
            path = f"{stem}_{number}{suffix}"
        return path

    def move_into(self, folder: str) -> None:
        """Put everything that is planned into a subfolder."""
        self.files = {f"{folder}/{path}": content for path, content in self.files.items()}
        self.empty_folders = [f"{folder}/{path}" for path in self.empty_folders]

    @property
    def image_count(self) -> int:
        """The number of image files in the copy."""
        return sum(map(is_image_file, self.files))

    def check_folder(self, folder: Path, *, force: bool) -> None:
        """Refuse a target that exists, unless it is empty, or `force` replaces an earlier copy."""
        if not os.path.lexists(folder):
            return
        if not folder.is_dir():
            raise InspectorError(f"{folder} is a file. Give the name of a new folder.")
        present = {e.relative_to(folder).as_posix() for e in folder.rglob("*") if not e.is_dir()}
        manifest = folder / _MANIFEST
        written = (
            manifest.read_bytes().decode(errors="surrogateescape") if manifest.is_file() else ""
        )
        others = present - {_MANIFEST, *written.split("\n")}
        if foreign := sorted(each for each in others if not each.endswith(".cache")):
            raise InspectorError(
                f"{folder} holds {listed(foreign, most=3)}, which no export wrote, so it is not "
                "replaced. Give the name of a new folder."
            )
        inside = f"{Path(os.path.realpath(folder)).as_posix()}/"
        sources = (each for each in self.files.values() if isinstance(each, Entry))
        if present and any(each.path.startswith(inside) for each in sources):
            raise InspectorError(f"{folder} holds files of the dataset. Choose another folder.")
        if present and not force:
            raise OutputExistsError(f"{folder} exists. Use --force to replace it.")

    def save_file(self, name: str, path: Path) -> None:
        """Write only the planned file `name`."""
        with whole_file(path) as draft:
            draft.write_bytes(_bytes_of(self.files[name]))

    def save(self, folder: Path) -> int:
        """Write all files into a new folder, and return how many are links to their sources."""
        # An archive is read fastest in its own order.
        paths = sorted(self.files, key=lambda path: _position_of(self.files[path]))
        linked = 0
        with whole_folder(Path(os.path.realpath(folder))) as draft:
            for path in {*self.empty_folders, *map(posixpath.dirname, paths)}:
                _inside(draft, path).mkdir(parents=True, exist_ok=True)
            for done, path in enumerate(paths):
                report(f"Writing {len(paths):,} files", done / len(paths))
                linked += _write(self.files[path], _inside(draft, path))
            _write(lines_content(paths), draft / _MANIFEST)
        return linked


def _position_of(content: Content) -> int:
    return content.store.position(content.path) if isinstance(content, Entry) else 0


def _bytes_of(content: Content) -> bytes:
    return content.read() if isinstance(content, Entry) else content()


def _inside(folder: Path, path: str) -> Path:
    """Return a path in a folder. The names of an archive's members must not lead out of it."""
    target = folder / path
    if ".." in target.parts[len(folder.parts) :] or not target.is_relative_to(folder):
        raise InspectorError(f"The dataset has the path {path}, which leads out of its folder.")
    return target


def _write(content: Content, target: Path) -> bool:
    """Write a file that must not exist yet, and return whether it is a link."""
    is_on_disk = isinstance(content, Entry) and isinstance(content.store, Disk)
    source = content.path if isinstance(content, Entry) and is_on_disk else ""
    # People edit annotations, and through a link they would edit the source too.
    if source and (is_image_file(source) or source.lower().endswith(".mp4")):
        try:
            os.link(os.path.realpath(source), target)
        except OSError:
            pass  # Another drive, or a file system without hard links.
        else:
            return True
    if source and not os.path.isfile(source):  # noqa: PTH113
        raise InspectorError(f"{source} cannot be copied: it is a broken link, or not a file.")
    with target.open("xb") as file:
        if source:
            with Path(source).open("rb") as original:
                shutil.copyfileobj(original, file)
        else:
            file.write(_bytes_of(content))
    return False
