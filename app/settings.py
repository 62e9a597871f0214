"""Persistent settings. Later releases must be able to read the file: see docs/window.md."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSettings

from app.theme import THEMES
from ilsvrc_core.api import COVERED, Request, user_folder

VERSION = 5

_MOST_RECENT = 8
_STORED_KEYS = {"dataset_root": "devkit", "prediction_paths": "submissions"}
"""The fields of `Request` that the settings file stores under another name."""


class Settings:
    """The theme, the layout and recent files, in settings.ini in the user's folder."""

    def __init__(self) -> None:
        self._store = QSettings(str(user_folder() / "settings.ini"), QSettings.Format.IniFormat)
        if not self._store.contains("version"):
            self._store.setValue("version", VERSION)

    @property
    def theme(self) -> str:
        """The name of the chosen theme, one of THEMES."""
        stored = str(self._store.value("theme"))
        return stored if stored in THEMES else THEMES[0]

    @theme.setter
    def theme(self, name: str) -> None:
        self._store.setValue("theme", name)

    def layout(self, name: str) -> QByteArray:
        """Return the stored state of the window or a splitter, which is empty if there is none."""
        stored = self._store.value(f"layout/{name}")
        return stored if isinstance(stored, QByteArray) else QByteArray()

    def keep_layout(self, name: str, state: QByteArray) -> None:
        """Store the state of the window or a splitter, under a name that must not change."""
        self._store.setValue(f"layout/{name}", state)

    @property
    def recent(self) -> list[Request]:
        """The recently opened requests, newest first. It is empty if the stored list is damaged."""
        with suppress(ValueError, TypeError, KeyError):
            return list(map(_request_of, json.loads(str(self._store.value("recent", "[]")))))
        return []

    def remember(self, request: Request) -> None:
        """Put a request at the top of the list of recent requests."""
        # Another window may have added to the list.
        self._store.sync()
        others = [
            e
            for e in self.recent
            if (e.dataset_root, e.prediction_paths[:1])
            != (request.dataset_root, request.prediction_paths[:1])
        ]
        records = list(map(_record_of, [request, *others][:_MOST_RECENT]))
        self._store.setValue("version", VERSION)
        self._store.setValue("recent", json.dumps(records, default=str))

    def flush(self) -> None:
        """Write the settings to disk now."""
        self._store.sync()


def _record_of(request: Request) -> dict[str, Any]:
    return {_STORED_KEYS.get(name, name): value for name, value in vars(request).items()}


def _request_of(record: dict[str, Any]) -> Request:
    """Build a request from a stored record of any settings version.

    Version 1 stores only "devkit", "submissions", "data", "task" and "split". Version 2 has no
    "columns". Version 3 has no "protocol" and no "max_detections". Version 4 has no "classes"
    and no "ignore".
    """
    keys = {name: _STORED_KEYS.get(name, name) for name in vars(Request())}
    fields = {name: record[key] for name, key in keys.items() if key in record}
    for name in ("dataset_root", "like", "names", "scores", "only", "slices", "classes"):
        if fields.get(name) not in (None, COVERED):
            fields[name] = Path(fields[name])
    fields |= {name: tuple(map(Path, fields[name])) for name in ("prediction_paths", "data")}
    fields["assume"] = tuple(record.get("assume", ()))
    fields["columns"] = tuple((Path(path), roles) for path, roles in record.get("columns", ()))
    return Request(**fields)
