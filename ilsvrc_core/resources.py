"""Where the icons, font and templates are."""

from pathlib import Path


def resource(name: str) -> Path:
    top = Path(__file__).resolve().parents[1]
    packaged = top / "app" / "_resources"
    return (packaged if packaged.is_dir() else top / "resources") / name
