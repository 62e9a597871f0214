"""The menu items that export the selected images as a dataset or as a list."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QMenu, QWidget

from app.context import Context
from app.widgets.export_dialog import export_dataset
from ilsvrc_core.api import Flags, Ints, write_text


def add_selection_exports(
    menu: QMenu, owner: QWidget, context: Context, images: Callable[[], Ints]
) -> None:
    """Add the items to a menu. `images` returns the positions of the selected images."""

    def selected() -> Flags | None:
        result, chosen = context.workspace.result, images()
        if result is None or not len(chosen):
            context.workspace.said.emit("No image is selected")
            return None
        return np.bincount(chosen, minlength=len(result.dataset.images)) > 0

    def as_dataset() -> None:
        if (kept := selected()) is not None:
            export_dataset(owner, context, kept)

    def as_list() -> None:
        if (kept := selected()) is not None and (result := context.workspace.result):
            names = result.dataset.images.names
            lines = (f"{names[each]}\n" for each in np.flatnonzero(kept).tolist())
            context.files.save(
                "Export the list of images", "images.txt", lambda to: write_text(to, "".join(lines))
            )

    menu.addAction("As a dataset…", as_dataset)
    menu.addAction("As a list of images…", as_list)
