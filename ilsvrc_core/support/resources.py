"""Locate the icons, font, templates and manual."""

import sys
from pathlib import Path


def resource(name: str) -> Path:
    """Return the path of a file under resources/, whether in a checkout, a wheel or a bundle."""
    top = Path(__file__).resolve().parents[2]
    packaged = top / "app" / "_resources"
    return (packaged if packaged.is_dir() else top / "resources") / name


def manual_folder() -> Path | None:
    """Return the manual's folder in an installed program or a checkout, or None in a wheel."""
    if getattr(sys, "frozen", False):
        folder = Path(sys.executable).resolve().parent / "manual"
    else:
        folder = Path(__file__).resolve().parents[2] / "docs"
    return folder if folder.is_dir() else None
