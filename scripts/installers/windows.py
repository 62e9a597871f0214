"""The NSIS installer. It can be made on any system, from a folder that was frozen on Windows."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from ilsvrc_core.version import __version__
from scripts.installers.layout import DIST, ICON, RELEASE, TEMPLATES


def package(folder: Path) -> list[Path]:
    installer = DIST / f"{RELEASE}-windows-x64-setup.exe"
    with tempfile.TemporaryDirectory() as scratch, Image.open(ICON) as image:
        icon = Path(scratch, "app.ico")
        image.save(icon)
        names = {"VERSION": __version__, "FOLDER": folder, "ICON": icon, "OUTPUT": installer}
        defines = [f"-D{name}={value}" for name, value in names.items()]
        subprocess.run([_makensis(), "-V2", *defines, TEMPLATES / "installer.nsi"], check=True)
    return [installer]


def _makensis() -> str:
    # NSIS does not put itself on the PATH.
    usual_folder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    found = shutil.which("makensis") or shutil.which("makensis", path=usual_folder)
    if not found:
        raise SystemExit("makensis was not found. Install NSIS 3.")
    return found
