"""The list of keyboard shortcuts."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from app.widgets.basics import button, column, configured, label, native_keys, row

_KEYS = {
    "Everywhere": {
        "Ctrl+D, Ctrl+O": "Open a folder; open files",
        "Ctrl+R, Ctrl+E": "Reload; export the report",
        "Ctrl+1 to Ctrl+6": "Go to Start, Check, Scores, Inspect, Failures, Compare",
        "Ctrl+7": "Go to Overview",
        "Alt+Left, Alt+Right": "Back, forward",
        "Enter": "Open the examples behind a number",
        "Ctrl+Down": "Sort a table by the current column",
        "Ctrl+F, Ctrl+C": "Search or copy a table",
        "Esc": "Cancel a long operation",
        "G": "Show the gallery at full width",
        "Ctrl+L": "Filter panel",
    },
    "Reviewing, on Inspect and in the Failures gallery": {
        "Shift+click, Ctrl+click, Ctrl+A": "Select several tiles",
        "1, 2, 3; X": "Tag as label error, ambiguous, model error; clear",
        "A, R, B": "Model is right; relabel; draw a ground-truth box",
        "Ctrl+Z": "Undo",
    },
    "On the Inspect page": {
        "Left, Right": "Previous or next image, frame or example",
        "Comma, full stop": "Previous or next frame",
        "Page Up, Page Down": "Previous or next thumbnail",
        "F": "Show the image alone",
        "Ctrl+B, Ctrl+T": "Side panel; timeline lanes",
        "+, -, 0": "Zoom in, zoom out, fit",
        "Shift+arrows": "Pan",
        "T, P, L": "Toggle ground truth, predictions, labels",
        "[, ]": "Lower or raise the confidence threshold",
        "Space": "Play or pause",
        "E, Shift+E": "Next or previous error",
        "N, Shift+N": "Next or previous identity switch",
        "I, O": "Start or end the range",
        "Ctrl+S": "Save the view",
        "Ctrl+G": "Go to a name or index",
    },
}


class KeysDialog(QDialog):
    """The shortcuts in two columns, so that they fit a small screen."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keyboard shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        left, right = (
            configured(QFormLayout(), horizontalSpacing=18, verticalSpacing=4) for _ in range(2)
        )
        for (heading, meanings), form in zip(_KEYS.items(), (left, left, right), strict=True):
            title = label(heading, "heading")
            title.setContentsMargins(0, 12 if form.rowCount() else 0, 0, 0)
            form.addRow(title)
            for keys, meaning in meanings.items():
                form.addRow(label(native_keys(keys), "quiet"), label(meaning))
        close = row(None, button("Close", self.accept))
        self.setLayout(column(row(left, right, spacing=36), close, margin=18))
