"""Writing a bundle's manual and licences."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from scripts.installers.layout import CHECKOUT
from scripts.installers.licences import write_licences


def write_documents(bundled_sources: Iterable[str], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(CHECKOUT / "docs", folder / "manual" / "docs")
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, folder / "manual")
    write_licences(bundled_sources, folder / "licences")
