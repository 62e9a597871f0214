"""What to open, and sorting dropped paths into it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ilsvrc_core.datasets.sources import is_data_file
from ilsvrc_core.demo import DemoCase, demo_folder, is_in_demo
from ilsvrc_core.files.archives import archive_type, open_entry
from ilsvrc_core.files.npy import is_numpy, is_pickle
from ilsvrc_core.formats.opening import layout_of, names_images_of
from ilsvrc_core.predictions.mask_files import is_mask_file
from ilsvrc_core.predictions.opening import zipped_results
from ilsvrc_core.workflows.runs import runs_in

Role = Literal["devkit", "submission", "entry", "data"]


@dataclass(frozen=True)
class Request:
    """What the user has asked to open: the arguments of `evaluate`, for several entries."""

    dataset_root: Path | None = None
    prediction_paths: tuple[Path, ...] = ()
    data: tuple[Path, ...] = ()
    task: str | None = None
    split: Literal["val", "test"] | None = None
    like: Path | None = None
    assume: tuple[str, ...] = ()
    names: Path | None = None
    scores: Path | None = None
    only: Path | str | None = None
    """A list of images or snippets, or COVERED."""
    truth: str | None = None
    as_written: bool = False
    iou: float | None = None
    slices: Path | None = None
    columns: tuple[tuple[Path, str], ...] = ()
    """What the user has said that a table's columns hold, for each file or folder of them."""

    @property
    def is_demo(self) -> bool:
        """Whether the devkit is one of the demo's, whose pictures and entries are made up."""
        return self.dataset_root is not None and is_in_demo(self.dataset_root)

    @property
    def companions(self) -> list[Path]:
        """The files besides the devkit and the submissions that every evaluation depends on."""
        files = self.like, self.names, self.scores, self.only, self.slices
        return [each for each in files if isinstance(each, Path)]

    def resolved(self) -> "Request":
        """With real paths, and each folder of checkpoints as its files. This reads the disk."""
        changes = {
            key: _real(value) for key, value in vars(self).items() if isinstance(value, Path)
        }
        runs = (each for path in self.prediction_paths for each in runs_in(_real(path)))
        return replace(
            self,
            **changes,
            prediction_paths=tuple(map(_real, runs)),
            data=tuple(map(_real, self.data)),
            columns=tuple((_real(path), roles) for path, roles in self.columns),
        )

    def columns_of(self, path: Path) -> str:
        """The roles that are stated for a submission, as `--columns` takes them."""
        return next((roles for where, roles in self.columns if path.is_relative_to(where)), "")

    def with_columns(self, path: Path, roles: str) -> "Request":
        """The request with these roles for one submission, in place of any before."""
        others = (each for each in self.columns if each[0] != path)
        return replace(self, columns=((path, roles), *others))

    def given(self, role: Role, paths: Sequence[Path]) -> "Request":
        """The request with these paths in a role. A second devkit starts a new request."""
        if role == "devkit":
            # Files that were waiting for a devkit stay. Those of another devkit go.
            return replace(self if self.dataset_root is None else Request(), dataset_root=paths[0])
        if role == "data":
            return replace(self, data=tuple(dict.fromkeys((*self.data, *paths))))
        if role == "entry":
            return replace(
                self, prediction_paths=tuple(dict.fromkeys((*self.prediction_paths, *paths)))
            )
        return Request(self.dataset_root, tuple(paths), self.data, slices=self.slices)

    def with_dropped(self, paths: Sequence[Path], files_as: Role = "submission") -> "Request":
        """Each path in the role that its content suggests. This reads archives, so it is slow."""
        roles = [_role_of(path, files_as) for path in paths]
        # Folders of frames or masks look like class folders, and annotations may be a key to ids.
        kit = self.dataset_root if "devkit" not in roles else paths[roles.index("devkit")]
        roles = [
            role or _role_beside(kit, path, files_as)
            for path, role in zip(paths, roles, strict=True)
        ]
        request = self
        for role in ("devkit", "data", files_as):
            if fitting := [path for path, own in zip(paths, roles, strict=True) if own == role]:
                request = request.given(role, fitting)
        return request


def _real(path: Path) -> Any:
    # Unlike `Path.resolve`, this leaves a loop of links for the reader to explain.
    return Path(os.path.realpath(path))


def _role_of(path: Path, files_as: Role) -> Role | None:
    """None for what could be a data set of its own, and could also go with another."""
    if is_numpy(path) or is_pickle(path):
        return files_as
    if layout := layout_of(path):
        return None if layout.may_be_data else "devkit"
    if not path.is_dir() and not archive_type(path):
        return "data" if is_data_file(path.name) else files_as
    return _role_by_files(path, files_as)


def _role_by_files(path: Path, files_as: Role) -> Role:
    top = open_entry(path, skip_training=True)
    if archive_type(path) and zipped_results(top):
        return files_as
    for folder in top.walk(lambda name: "train" not in name, depth=4):
        if any(map(is_data_file, folder.files)):
            return "data"
        if any(map(is_mask_file, folder.files)):
            return files_as
    # Checkpoints are saved alike, as the files of a damaged devkit are not.
    suffixes = Counter(each.suffix for each in runs_in(path))
    is_shortlist = any(count > 1 and count > 0.7 * suffixes.total() for count in suffixes.values())
    return files_as if is_shortlist and not (path / "data").is_dir() else "devkit"


def _role_beside(kit: Path | None, path: Path, files_as: Role) -> Role:
    """It goes with the open kit if it holds, or lists, pictures that the kit lists too."""
    if kit is None or not names_images_of(path, kit):
        return "devkit"
    return _role_by_files(path, files_as) if path.is_dir() or archive_type(path) else "data"


def demo_request(case: DemoCase) -> Request:
    """Generates the demo on first use."""
    folder = demo_folder()
    return Request(
        folder / case.dataset_root, tuple(folder / name for name in case.prediction_paths)
    )
