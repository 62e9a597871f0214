"""The files and options to open, and the rules that assign dropped paths their roles."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ilsvrc_core.api import DemoCase, PathKind, demo_folder, is_in_demo, kinds_of_paths, runs_in

Role = Literal["dataset", "predictions", "run", "data"]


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

        "dataset" sets the dataset, and starts a new request if there already is one. "data" adds
        images or XML, "run" adds runs to compare, and "predictions" replaces the predictions.
        """
        if role == "dataset":
            # Keep files that were opened before any dataset, but drop those of another dataset.
            return replace(self if self.dataset_root is None else Request(), dataset_root=paths[0])
        if role == "data":
            return replace(self, data=tuple(dict.fromkeys((*self.data, *paths))))
        if role == "run":
            return replace(
                self, prediction_paths=tuple(dict.fromkeys((*self.prediction_paths, *paths)))
            )
        return Request(self.dataset_root, tuple(paths), self.data, slices=self.slices)

    def with_dropped(self, paths: Sequence[Path], files_as: Role = "predictions") -> "Request":
        """Return a copy that uses each dropped path in the role that its content suggests.

        Predictions get the role `files_as`. This reads archives, so it is slow.
        """
        role_of: dict[PathKind, Role] = {PathKind.DATASET: "dataset", PathKind.DATA: "data"}
        roles = [role_of.get(kind, files_as) for kind in kinds_of_paths(paths, self.dataset_root)]
        request = self
        for role in ("dataset", "data", files_as):
            if matching := [path for path, each in zip(paths, roles, strict=True) if each == role]:
                request = request.given(role, matching)
        return request


def _real(path: Path) -> Any:
    # Unlike `Path.resolve`, this does not raise on a symlink loop, so the file reader reports it.
    return Path(os.path.realpath(path))


def demo_request(case: DemoCase) -> Request:
    """Return the request that opens a demo case, generating the demo files on first use."""
    folder = demo_folder()
    return Request(
        folder / case.dataset_root, tuple(folder / name for name in case.prediction_paths)
    )
