"""The licences of what a bundle holds, found from the files that really went into it."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from scripts.installers.layout import CHECKOUT, PACKAGE, TEMPLATES

_LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# These wheels, or some of their versions, carry no licence text, so it is kept in a folder of ours.
_KEPT_TEXTS = {
    "pyside6_essentials": "qt",
    "shiboken6": "qt",
    "pycocotools": "pycocotools",
    "safetensors": "safetensors",
}


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    texts: tuple[Path, ...]
    stated_licence: str = ""
    """For a package that ships no text, such as SQLite, which is in the public domain."""


def write_licences(sources: Iterable[str], folder: Path) -> None:
    """Write a file for each component that `sources` come from. One without a licence fails."""
    files = {Path(source) for source in sources if Path(source).is_absolute()}
    components = {
        Component(PACKAGE, "", (CHECKOUT / "LICENSE",)),
        Component("Inter", "", (CHECKOUT / "resources" / "fonts" / "LICENSE.txt",)),
        Component("WordNet-and-ImageNet", "", (CHECKOUT / "resources/imagenet/NOTICE.txt",)),
        _python(),
        *_wheels(files),
        *_conda_packages(files),
        *_system_packages(files),
    }
    folder.mkdir(parents=True)
    for component in components:
        if not component.texts and not component.stated_licence:
            raise SystemExit(f"{component.name} is bundled, but its licence was not found.")
        name = "-".join(filter(None, (component.name, component.version)))
        texts = (b"==== %s\n\n%s" % (t.name.encode(), t.read_bytes()) for t in component.texts)
        content = b"\n\n".join(texts) or f"Licence: {component.stated_licence}\n".encode()
        (folder / f"{name}.txt").write_bytes(content)


def _python() -> Component:
    folders = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    texts = tuple(text for folder in folders for text in folder.glob("LICENSE*.txt"))
    return Component("Python", platform.python_version(), texts)


def _wheels(files: set[Path]) -> Iterator[Component]:
    for wheel in metadata.distributions():
        own = [Path(str(file.locate())) for file in wheel.files or ()]
        if wheel.name == PACKAGE or files.isdisjoint(own):
            continue
        if kept := _KEPT_TEXTS.get(wheel.name.lower().replace("-", "_")):
            texts = sorted((TEMPLATES / "licences" / kept).iterdir())
        else:
            # The licence of a library that is compiled in may lie outside the wheel's metadata.
            texts = [
                file
                for file in own
                if (_LICENCE_NAME.search(file.name) or "licenses" in file.parts)
                and (".dist-info" in str(file) or file.name == "LICENSE")
            ]
        yield Component(wheel.name, wheel.version, tuple(texts))


def _conda_packages(files: set[Path]) -> Iterator[Component]:
    prefix = Path(sys.base_prefix)
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        if package["name"] == "python" or files.isdisjoint(prefix / f for f in package["files"]):
            continue
        found = Path(package["extracted_package_dir"], "info", "licenses").rglob("*")
        # The record names the licence of a package that has no text, such as SQLite.
        texts = tuple(filter(Path.is_file, found)) or (record,)
        yield Component(package["name"], package["version"], texts)


def _system_packages(files: set[Path]) -> Iterator[Component]:
    if sys.platform != "linux":
        return
    for file in files:
        is_library = file.name.startswith("lib") and ".so" in file.suffixes
        if is_library and re.match(r"(/usr)?/lib(64)?/", str(file)):
            yield _debian_package(file) if shutil.which("apt-get") else _rpm_package(file)


def _debian_package(library: Path) -> Component:
    # dpkg knows a library under either /lib or /usr/lib, which are the same folder.
    pattern = f"*/{library.parent.name}/{library.resolve().name}"
    name = _output("dpkg-query", "--search", pattern).partition(":")[0]
    return Component(name, "", (Path("/usr/share/doc", name, "copyright"),))


def _rpm_package(library: Path) -> Component:
    query = "rpm", "--query", "--file", os.fspath(library.resolve())
    texts = tuple(filter(Path.is_file, map(Path, _output(*query, "--licensefiles").splitlines())))
    name, _, licence = _output(*query, "--queryformat", "%{NAME} %{LICENSE}").partition(" ")
    return Component(name, "", texts, licence)


def _output(*command: str) -> str:
    return subprocess.check_output(command, text=True)
