"""The files and options to open, and the rules that assign dropped paths their roles."""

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
from ilsvrc_core.formats.opening import dataset_format_of, names_images_of
from ilsvrc_core.predictions.mask_files import is_mask_file
from ilsvrc_core.predictions.opening import zipped_results
from ilsvrc_core.workflows.runs import runs_in

Role = Literal["devkit", "submission", "entry", "data"]


@dataclass(frozen=True)
class Request:
    """What the user has asked to open: the arguments of `evaluate`, for one or more runs."""

    dataset_root: Path | None = None
    prediction_paths: tuple[Path, ...] = ()
    data: tuple[Path, ...] = ()
    task: str | None = None
    split: str | None = None
    like: Path | None = None
    assume: tuple[str, ...] = ()
    names: Path | None = None
    scores: Path | None = None
    only: Path | str | None = None
    """A file that lists the images or videos to score, or COVERED for those with predictions."""
    truth: str | None = None
    as_written: bool = False
    iou: float | None = None
    slices: Path | None = None
    protocol: str | None = None
    max_detections: int | None = None
    columns: tuple[tuple[Path, str], ...] = ()
    """The column roles that the user chose, as (file or folder, `--columns` value) pairs."""

    @property
    def is_demo(self) -> bool:
        """Whether the dataset is a demo dataset, whose images and predictions are synthetic."""
        return self.dataset_root is not None and is_in_demo(self.dataset_root)

    @property
    def companions(self) -> list[Path]:
        """The files, other than the dataset and predictions, that every evaluation depends on."""
        files = self.like, self.names, self.scores, self.only, self.slices
        return [each for each in files if isinstance(each, Path)]

    def resolved(self) -> "Request":
        """Return a copy with symbolic links resolved and checkpoint folders expanded to files.

        This reads the disk.
        """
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
        """Return the column roles chosen for a predictions file, in `--columns` syntax, or ""."""
        return next((roles for where, roles in self.columns if path.is_relative_to(where)), "")

    def with_columns(self, path: Path, roles: str) -> "Request":
        """Return a copy in which `roles` replaces the column roles of one predictions file."""
        others = (each for each in self.columns if each[0] != path)
        return replace(self, columns=((path, roles), *others))

    def given(self, role: Role, paths: Sequence[Path]) -> "Request":
        """Return a copy that uses `paths` in the given role.

        "devkit" sets the dataset, and starts a new request if there already is one. "data" adds
        images or XML, "entry" adds runs to compare, and "submission" replaces the predictions.
        """
        if role == "devkit":
            # Keep files that were opened before any dataset, but drop those of another dataset.
            return replace(self if self.dataset_root is None else Request(), dataset_root=paths[0])
        if role == "data":
            return replace(self, data=tuple(dict.fromkeys((*self.data, *paths))))
        if role == "entry":
            return replace(
                self, prediction_paths=tuple(dict.fromkeys((*self.prediction_paths, *paths)))
            )
        return Request(self.dataset_root, tuple(paths), self.data, slices=self.slices)

    def with_dropped(self, paths: Sequence[Path], files_as: Role = "submission") -> "Request":
        """Return a copy that uses each dropped path in the role that its content suggests.

        Predictions get the role `files_as`. This reads archives, so it is slow.
        """
        roles = [_role_of(path, files_as) for path in paths]
        # Some roles depend on the dataset: folders of frames or masks look like class folders, and
        # an annotation file may only be meant to map image ids to names.
        dataset_root = self.dataset_root if "devkit" not in roles else paths[roles.index("devkit")]
        roles = [
            role or _role_given_dataset(dataset_root, path, files_as)
            for path, role in zip(paths, roles, strict=True)
        ]
        request = self
        for role in ("devkit", "data", files_as):
            if matching := [path for path, each in zip(paths, roles, strict=True) if each == role]:
                request = request.given(role, matching)
        return request


def _real(path: Path) -> Any:
    # Unlike `Path.resolve`, this does not raise on a symlink loop, so the file reader reports it.
    return Path(os.path.realpath(path))


def _role_of(path: Path, files_as: Role) -> Role | None:
    """Return a path's role, or None if it could be either a dataset or extra data for one."""
    if is_numpy(path) or is_pickle(path):
        return files_as
    if layout := dataset_format_of(path):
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
    # The files in a checkpoint folder mostly share one suffix, unlike those of a damaged dataset.
    suffixes = Counter(each.suffix for each in runs_in(path))
    has_runs = any(count > 1 and count > 0.7 * suffixes.total() for count in suffixes.values())
    return files_as if has_runs and not (path / "data").is_dir() else "devkit"


def _role_given_dataset(dataset_root: Path | None, path: Path, files_as: Role) -> Role:
    """Return a path's role. It is a new dataset unless it has or lists `dataset_root`'s images."""
    if dataset_root is None or not names_images_of(path, dataset_root):
        return "devkit"
    return _role_by_files(path, files_as) if path.is_dir() or archive_type(path) else "data"


def demo_request(case: DemoCase) -> Request:
    """Return the request that opens a demo case, generating the demo files on first use."""
    folder = demo_folder()
    return Request(
        folder / case.dataset_root, tuple(folder / name for name in case.prediction_paths)
    )
