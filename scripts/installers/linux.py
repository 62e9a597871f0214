"""The .deb and the portable archive."""

import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from string import Template

from ilsvrc_core.version import __version__
from scripts.installers.layout import DIST, ICON, PACKAGE, RELEASE, TEMPLATES

_LARGEST_DEB_BYTES = 160_000_000
_DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def package(folder: Path) -> list[Path]:
    return [_deb(folder), _archive(folder)]


def _deb(folder: Path) -> Path:
    architecture = _DEBIAN_ARCHITECTURES[platform.machine()]
    deb = DIST / f"{PACKAGE}_{__version__}_{architecture}.deb"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        _lay_out(folder, root)
        _write_control(root, architecture)
        subprocess.run(["chmod", "-R", "u+w,go-w,a+rX", root], check=True)
        # Higher levels take minutes longer, for a few per cent.
        build = ["dpkg-deb", "--root-owner-group", "-Zxz", "-z2", "--build", str(root), str(deb)]
        subprocess.run(build, check=True)
    if deb.stat().st_size > _LARGEST_DEB_BYTES:
        raise SystemExit(f"{deb.name} is over {_LARGEST_DEB_BYTES:,} bytes: see pruning.py.")
    return deb


def _lay_out(folder: Path, root: Path) -> None:
    def place(path: str) -> Path:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        return root / path

    home = Path("/usr/lib", PACKAGE)
    shutil.copytree(folder, place(f"usr/lib/{PACKAGE}"), symlinks=True)
    for program in ("ilsvrc", "ilsvrc-inspector"):
        place(f"usr/bin/{program}").symlink_to(f"../lib/{PACKAGE}/{program}")
    for documents in ("manual", "licences"):
        place(f"usr/share/doc/{PACKAGE}/{documents}").symlink_to(home / documents)
    copies = {
        f"doc/{PACKAGE}/copyright": folder / "manual" / "LICENSE",
        f"applications/{PACKAGE}.desktop": TEMPLATES / f"{PACKAGE}.desktop",
        f"icons/hicolor/scalable/apps/{PACKAGE}.svg": ICON.with_suffix(".svg"),
        f"pixmaps/{PACKAGE}.png": ICON,
    }
    for path, source in copies.items():
        shutil.copyfile(source, place(f"usr/share/{path}"))


def _write_control(root: Path, architecture: str) -> None:
    files = [file for file in root.rglob("*") if not file.is_symlink() and file.is_file()]
    lines = (TEMPLATES / "host-packages.txt").read_text().splitlines()
    packages = [line for line in lines if not line.startswith("#")]
    control = Template((TEMPLATES / "control").read_text()).substitute(
        version=__version__,
        architecture=architecture,
        kibibytes=sum(file.stat().st_size for file in files) // 1024,
        depends=", ".join([f"libc6 (>= 2.{_glibc_minor_needed(files)})", *packages]),
    )
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN" / "control").write_text(control)


def _glibc_minor_needed(files: list[Path]) -> int:
    # objdump fails on the files that are not programs or libraries, and goes on to the rest.
    headers = subprocess.run(["objdump", "--private-headers", *files], capture_output=True).stdout
    return max(int(minor) for minor in re.findall(rb"GLIBC_2\.(\d+)", headers))


def _archive(folder: Path) -> Path:
    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        return member

    path = DIST / f"{RELEASE}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(folder, RELEASE, filter=without_owner)
    return path
