"""The files and options to open, and the rules that assign dropped paths their roles."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ilsvrc_core.support.naming import name_among
from ilsvrc_core.workflows.path_kinds import PathKind, kinds_of_paths
from ilsvrc_core.workflows.runs import runs_in

PathRole = Literal["dataset", "predictions", "run", "data"]
"""What a path is opened as: the dataset, its predictions, one more run, or images and XML."""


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
    classes: Path | None = None
    ignore: str | None = None

    @property
    def dataset_options(self) -> dict[str, Any]:
        """The keyword arguments of `open_devkit`."""
        return {"data": self.data, "classes": self.classes, "ignore": self.ignore}

    @property
    def companions(self) -> list[Path]:
        """The files, other than the dataset and predictions, that every evaluation depends on."""
        files = self.like, self.names, self.scores, self.only, self.slices, self.classes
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

    def name_of(self, path: Path) -> str:
        """Return the shortest name that tells a file from the request's predictions files."""
        return name_among(path, self.prediction_paths)

    def options_for(self, path: Path) -> dict[str, Any]:
        """Return the keyword arguments of `evaluate` for one of the predictions files."""
        inputs = "dataset_root", "prediction_paths", *self.dataset_options
        options = {key: value for key, value in vars(self).items() if key not in inputs}
        return options | {"columns": self.columns_of(path)}

    def columns_of(self, path: Path) -> str:
        """Return the column roles chosen for a predictions file, in `--columns` syntax, or ""."""
        return next((roles for where, roles in self.columns if path.is_relative_to(where)), "")

    def with_columns(self, path: Path, roles: str) -> "Request":
        """Return a copy in which `roles` replaces the column roles of one predictions file."""
        others = (each for each in self.columns if each[0] != path)
        return replace(self, columns=((path, roles), *others))

    def given(self, role: PathRole, paths: Sequence[Path]) -> "Request":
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
        return Request(self.dataset_root, tuple(paths), slices=self.slices, **self.dataset_options)

    def with_dropped(self, paths: Sequence[Path], files_as: PathRole = "predictions") -> "Request":
        """Return a copy that uses each dropped path in the role that its content suggests.

        Predictions get the role `files_as`. This reads archives, so it is slow.
        """
        role_of: dict[PathKind, PathRole] = {PathKind.DATASET: "dataset", PathKind.DATA: "data"}
        roles = [
            role_of.get(kind, files_as)
            for kind in kinds_of_paths(paths, self.dataset_root, self.prediction_paths)
        ]
        request = self
        for role in ("dataset", "data", files_as):
            if matching := [path for path, each in zip(paths, roles, strict=True) if each == role]:
                request = request.given(role, matching)
        return request

    def with_added(self, paths: Sequence[Path]) -> "Request":
        """Return a copy with more runs, and with any other path as extra data for the dataset."""
        if self.dataset_root is None:
            return self.with_dropped(paths, "run")
        kinds = kinds_of_paths(paths, self.dataset_root, self.prediction_paths)
        runs = [e for e, kind in zip(paths, kinds, strict=True) if kind is PathKind.PREDICTIONS]
        return self.given("run", runs).given("data", [each for each in paths if each not in runs])


def _real(path: Path) -> Any:
    # Unlike `Path.resolve`, this does not raise on a symlink loop, so the file reader reports it.
    return Path(os.path.realpath(path))
