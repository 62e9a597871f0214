"""The disk image."""

import platform
import subprocess
import tempfile
from pathlib import Path

from scripts.installers.layout import DIST, RELEASE, TITLE


def package(application: Path) -> list[Path]:
    image = DIST / f"{RELEASE}-macos-{platform.machine()}.dmg"
    with tempfile.TemporaryDirectory() as scratch:
        # ditto keeps the links and attributes that the ad hoc signature covers.
        subprocess.run(["ditto", application, Path(scratch, application.name)], check=True)
        Path(scratch, "Applications").symlink_to("/Applications")
        options = ["-volname", TITLE, "-srcfolder", scratch, "-format", "UDZO", "-ov"]
        subprocess.run(["hdiutil", "create", *options, image], check=True)
    return [image]
