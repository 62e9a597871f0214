"""Asking for files, and saving off the GUI thread."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

from app.jobs import Policy
from app.request import Role
from app.workspace import Workspace
from ilsvrc_core.support.output import check_outside, check_target

Answer = TypeVar("Answer")

_ARCHIVES = "Archives (*.tar *.tar.gz *.tgz *.zip);;All files (*)"
_SUBMISSIONS = (
    "Submissions (*.txt *.csv *.tsv *.json *.jsonl *.npy *.npz *.gz *.zip);;All files (*)"
)
_ASKING = {
    "devkit": (
        "Open a devkit",
        _ARCHIVES.replace("Archives (", "Archives and annotations (*.json "),
    ),
    "data": ("Add images or XML", _ARCHIVES),
    "submission": ("Open a submission", _SUBMISSIONS),
    "entry": ("Add entries to compare", _SUBMISSIONS),
}
_COMPANIONS = {
    "names": "Choose the names of the rows' images",
    "scores": "Choose the scores of these labels",
    "slices": "Choose a CSV of your own attributes of images",
    "only": "Choose a list of the images or snippets to score",
}


class Files:
    """The window's file dialogs, and its saving, which never writes over an input."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace
        self._lane = workspace.jobs.lane(Policy.RUN_ALL, shows_progress=True)

    def _folder(self, *, for_saving: bool = False) -> Path:
        """Beside the submission, unless that would mean writing into the devkit."""
        for path in self._workspace.request.prediction_paths:
            if not for_saving or not any(
                map(path.parent.is_relative_to, self._workspace.inputs(path))
            ):
                return path.parent
        if (dataset_root := self._workspace.request.dataset_root) and not for_saving:
            return dataset_root.parent
        return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.HomeLocation))

    def ask_files(self, title: str, kinds: str = _SUBMISSIONS) -> list[Path]:
        """The files that the user picks, or none. `kinds` is a Qt name filter."""
        return list(
            map(
                Path,
                QFileDialog.getOpenFileNames(self._window, title, str(self._folder()), kinds)[0],
            )
        )

    def ask_folder(self, title: str) -> list[Path]:
        """The folder that the user picks as a list of one, or an empty list."""
        chosen = QFileDialog.getExistingDirectory(self._window, title, str(self._folder()))
        return [Path(chosen)] if chosen else []

    def choose(self, role: Role, *, folder: bool = False) -> None:
        """Ask for a devkit, data or submissions, and give them to the workspace."""
        title, kinds = _ASKING[role]
        self._workspace.give(
            role, self.ask_folder(title) if folder else self.ask_files(title, kinds)
        )

    def choose_companion(self, option: Literal["names", "scores", "only", "slices"]) -> None:
        """Ask for the file of one of `evaluate`'s options, and read the submissions again."""
        if paths := self.ask_files(
            _COMPANIONS[option], "Lists and arrays (*.txt *.csv *.tsv *.npy);;All files (*)"
        ):
            self._workspace.change(**{option: paths[0]})

    def save(
        self,
        title: str,
        name: str,
        write: Callable[[Path], Answer],
        done: Callable[[Answer], object] | None = None,
    ) -> None:
        """Ask where, and write there. The dialog has asked before replacing a file."""
        suggested = self._folder(for_saving=True) / name
        chosen, _ = QFileDialog.getSaveFileName(
            self._window, title, str(suggested), f"*{suggested.suffix}"
        )
        if chosen:
            path = Path(chosen)
            self.write(
                path if path.suffix else path.with_suffix(suggested.suffix),
                write,
                done,
                force=bool(path.suffix),
            )

    def write(
        self,
        path: Path,
        write: Callable[[Path], Answer],
        done: Callable[[Answer], object] | None = None,
        *,
        force: bool = True,
        is_folder: bool = False,
    ) -> None:
        """Check the target and call `write` off the GUI thread; then pass its answer to `done`."""
        inputs = self._workspace.inputs(path)

        def work() -> Answer:
            if is_folder:
                check_outside(path, inputs)
            else:
                check_target(path, force=force, inputs=inputs)
            return write(path)

        def finish(answer: Answer) -> None:
            self._workspace.said.emit(f"Saved {path}")
            if done:
                done(answer)

        self._lane.submit(work, finish)
