"""Running the two programs as a new user, with an empty cache and no settings."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

_TIMEOUT_SECONDS = 300


def require(condition: object, failure: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {failure}")


def _text_file() -> IO[str]:
    return tempfile.TemporaryFile("w+", errors="replace")


@dataclass(frozen=True)
class Programs:
    folder: Path
    scratch: Path

    def run(self, program: str, *arguments: str | Path, status: int = 0) -> str:
        environment = {
            "QT_QPA_PLATFORM": "offscreen",
            **os.environ,
            "ILSVRC_INSPECTOR_CACHE": str(self.scratch / "cache"),
            "ILSVRC_INSPECTOR_HOME": str(self.scratch / "home"),
        }
        # Files, because under Wine the desktop process can inherit a pipe and never close it.
        with _text_file() as output, _text_file() as errors:
            exited = subprocess.call(
                [self.folder / program, *arguments],
                cwd=self.scratch,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                timeout=_TIMEOUT_SECONDS,
            )
            output.seek(0)
            errors.seek(0)
            printed, complaints = output.read(), errors.read()
        call = " ".join(map(str, (program, *arguments)))
        # Qt prints an exception that is raised in a slot, and carries on.
        succeeded = exited == status and "Traceback" not in complaints
        require(succeeded, f"{call} exited with {exited}\n{printed}\n{complaints}")
        return printed

    def json(self, *arguments: str | Path, status: int = 0) -> Any:
        return json.loads(self.run("ilsvrc", *arguments, "--json", status=status))

    def screenshot(self, target: Path, *arguments: str | Path) -> None:
        self.run("ilsvrc-inspector", *arguments, "--screenshot", target, "--force")
        require(target.read_bytes().startswith(b"\x89PNG"), f"{target} is not a PNG")

    def export_frames(self, devkit: Path, predictions: Path, video: str, target: Path) -> None:
        """Export overlays of a video, and require that they show its frames."""
        from PIL import Image

        selection = "--where", f"snippet={video}", "--limit", "2"
        self.run("ilsvrc", "failures", devkit, predictions, *selection, "--pictures", target)
        images = [file for file in target.iterdir() if file.suffix in (".jpg", ".png")]
        require(images, f"no frame of {video} was exported")
        for file in images:
            with Image.open(file) as image:
                shades = image.convert("L").histogram()
            # A frame that cannot be read is drawn blank, in one shade, under its boxes.
            require(max(shades) < sum(shades) / 2, f"{file} shows a blank frame")


@contextmanager
def programs_in(folder: Path) -> Iterator[Programs]:
    with tempfile.TemporaryDirectory(prefix="ilsvrc proof ") as scratch:
        yield Programs(folder.absolute(), Path(scratch))
