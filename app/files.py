"""File dialogs, and saving files on a worker thread."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

from app.jobs import Policy
from app.workspace import Workspace
from ilsvrc_core.api import check_outside, check_target, is_in_demo

T = TypeVar("T")

_PREDICTION_FILES = (
    "Predictions (*.txt *.csv *.tsv *.json *.jsonl *.npy *.npz *.parquet *.safetensors *.gz *.zip)"
    ";;All files (*)"
)
_TITLE_BY_OPTION = {
    "names": "Choose a file with the image name of each row",
    "scores": "Choose a file with the scores of the predicted labels",
    "slices": "Choose a CSV file of image attributes",
    "only": "Choose a list of the images or videos to score",
    "classes": "Choose a list of the masks' classes",
}
_COMPANION_FILES = "Lists and arrays (*.txt *.csv *.tsv *.npy *.json *.yaml);;All files (*)"


class Files:
    """Shows the window's file dialogs and saves files, never overwriting an input file."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace
        self._lane = workspace.jobs.lane(Policy.RUN_ALL, shows_progress=True)

    def _folder(self, *, for_saving: bool = False) -> Path:
        """Return the folder in which a file dialog starts, usually the folder of the predictions.

        A save dialog never starts inside the dataset or the demo.
        """
        for path in self._workspace.request.prediction_paths:
            is_in_dataset = any(map(path.parent.is_relative_to, self._workspace.inputs(path)))
            if not for_saving or not (is_in_dataset or is_in_demo(path)):
                return path.parent
        if (dataset_root := self._workspace.request.dataset_root) and not for_saving:
            return dataset_root.parent
        return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.HomeLocation))

    def ask_files(self, title: str, name_filter: str = _PREDICTION_FILES) -> list[Path]:
        """Ask the user to choose files, and return their paths. The list is empty on Cancel."""
        names, _ = QFileDialog.getOpenFileNames(
            self._window, title, str(self._folder()), name_filter
        )
        return list(map(Path, names))

    def ask_folder(self, title: str) -> list[Path]:
        """Ask the user to choose a folder, and return it in a list. The list is empty on Cancel."""
        chosen = QFileDialog.getExistingDirectory(self._window, title, str(self._folder()))
        return [Path(chosen)] if chosen else []

    def _ask(self, title: str, *, folder: bool) -> list[Path]:
        return self.ask_folder(title) if folder else self.ask_files(title, "All files (*)")

    def open_any(self, *, folder: bool = False) -> None:
        """Ask for a dataset or predictions, and open them as if they were dropped."""
        if paths := self._ask("Open a dataset or predictions", folder=folder):
            self._workspace.drop(paths)

    def open_table_as_dataset(self) -> None:
        """Ask for a table of labels, whose content alone would not tell it from predictions."""
        kinds = "Tables (*.csv *.tsv *.txt *.parquet);;All files (*)"
        self._workspace.give("dataset", self.ask_files("Open a table of labels", kinds))

    def add_any(self, *, folder: bool = False) -> None:
        """Ask for more runs, images or annotations, and add them to what is open."""
        if paths := self._ask("Add runs, images or annotations", folder=folder):
            self._workspace.add(paths)

    def choose_companion(
        self, option: Literal["names", "scores", "only", "slices", "classes"]
    ) -> None:
        """Ask for the file to pass as an option of `evaluate`, then reload the predictions."""
        if paths := self.ask_files(_TITLE_BY_OPTION[option], _COMPANION_FILES):
            self._workspace.change(**{option: paths[0]})

    def ask_new_path(self, title: str, name: str, name_filter: str = "") -> Path | None:
        """Ask where to save something, suggesting `name`. Return None on Cancel."""
        suggested = self._folder(for_saving=True) / name
        chosen, _ = QFileDialog.getSaveFileName(self._window, title, str(suggested), name_filter)
        return Path(chosen) if chosen else None

    def save(
        self,
        title: str,
        name: str,
        write: Callable[[Path], T],
        done: Callable[[T], object] | None = None,
    ) -> None:
        """Ask for a path, suggesting `name`, and call `write` with it on a worker thread.

        An existing file is overwritten only if the dialog has asked the user to confirm that.
        """
        suffix = Path(name).suffix
        if path := self.ask_new_path(title, name, f"*{suffix}"):
            self.write(
                path if path.suffix else path.with_suffix(suffix),
                write,
                done,
                force=bool(path.suffix),
            )

    def write(
        self,
        path: Path,
        write: Callable[[Path], T],
        done: Callable[[T], object] | None = None,
        *,
        force: bool = True,
        is_folder: bool = False,
    ) -> None:
        """Check that `path` may be written, and call `write` with it on a worker thread.

        `done` receives the return value of `write` on the GUI thread. `force` allows an existing
        file to be overwritten, and `is_folder` means that `write` saves files into `path`.
        """
        inputs = self._workspace.inputs(path)

        def work() -> T:
            if is_folder:
                check_outside(path, inputs)
            else:
                check_target(path, force=force, inputs=inputs)
            return write(path)

        def finish(result: T) -> None:
            self._workspace.said.emit(f"Saved {path}")
            if done:
                done(result)

        self._lane.submit(work, finish)
