"""What the window remembers. Later releases must still open this: see docs/window.md."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSettings

from app.request import Request
from app.theme import THEMES
from ilsvrc_core.workflows.review import user_folder
from ilsvrc_core.workflows.subset import COVERED

VERSION = 3

_MOST_RECENT = 8


class Settings:
    """The theme, the layout and recent files, in settings.ini in the user's folder."""

    def __init__(self) -> None:
        self._store = QSettings(str(user_folder() / "settings.ini"), QSettings.Format.IniFormat)
        if not self._store.contains("version"):
            self._store.setValue("version", VERSION)

    @property
    def theme(self) -> str:
        """The chosen one of THEMES."""
        stored = str(self._store.value("theme"))
        return stored if stored in THEMES else THEMES[0]

    @theme.setter
    def theme(self, name: str) -> None:
        self._store.setValue("theme", name)

    def layout(self, name: str) -> QByteArray:
        """The stored state of the window or a splitter; empty if there is none."""
        stored = self._store.value(f"layout/{name}")
        return stored if isinstance(stored, QByteArray) else QByteArray()

    def keep_layout(self, name: str, state: QByteArray) -> None:
        """Store the state of the window or a splitter, under a name that must not change."""
        self._store.setValue(f"layout/{name}", state)

    @property
    def recent(self) -> list[Request]:
        """What was opened lately, the newest first; nothing if the stored list is damaged."""
        with suppress(ValueError, TypeError, KeyError):
            return list(map(_request_of, json.loads(str(self._store.value("recent", "[]")))))
        return []

    def remember(self, request: Request) -> None:
        """Put a request first among the recent ones."""
        # Another window may have added to the list.
        self._store.sync()
        others = [
            e
            for e in self.recent
            if (e.devkit, e.submissions[:1]) != (request.devkit, request.submissions[:1])
        ]
        records = [vars(each) for each in [request, *others][:_MOST_RECENT]]
        self._store.setValue("version", VERSION)
        self._store.setValue("recent", json.dumps(records, default=str))

    def flush(self) -> None:
        """Write the settings to disk now."""
        self._store.sync()


def _request_of(record: dict[str, Any]) -> Request:
    """Version 1 has only the devkit, submissions, data, task and split, and 2 has no columns."""
    fields = {name: record[name] for name in vars(Request()) if name in record}
    for name in ("devkit", "like", "names", "scores", "only", "slices"):
        if fields.get(name) not in (None, COVERED):
            fields[name] = Path(fields[name])
    fields |= {name: tuple(map(Path, record[name])) for name in ("submissions", "data")}
    fields["assume"] = tuple(record.get("assume", ()))
    fields["columns"] = tuple((Path(path), roles) for path, roles in record.get("columns", ()))
    return Request(**fields)
