"""What the bundle leaves out, because the programs never use it."""

import re
import subprocess
import sys
from pathlib import Path, PurePath

# An entry of PyInstaller's tables: its place in the bundle, its source and its kind.
Entry = tuple[str, str, str]

_UNUSED_PARTS = {
    "PIL": "AvifImagePlugin ImageQt ImageTk _avif _imagingcms _imagingtk",
    "PySide6": "QtDBus QtNetwork QtOpenGL QtSvg",
    "pyarrow": (
        "_acero _azurefs _cuda _dataset _dataset_orc _dataset_parquet _dataset_parquet_encryption "
        "_feather _flight _gcsfs _hdfs _orc _parquet_encryption _pyarrow_cpp_tests "
        "_s3fs _substrait acero conftest cuda dataset feather flight fs orc parquet substrait "
        "tests"
    ),
    "scipy": "cluster datasets differentiate integrate interpolate ndimage odr signal stats",
}
EXCLUDED_MODULES = [
    "readline",  # It is under the GPL.
    *("_ssl", "ssl", "_curses", "curses", "tkinter"),
    # Optional imports of the dependencies, which a development environment happens to satisfy.
    *("click", "hypothesis", "mypy", "pandas", "psutil", "pytest", "setuptools"),
    *(f"{package}.{part}" for package, parts in _UNUSED_PARTS.items() for part in parts.split()),
]

_QT_LIBRARIES = {"Core", "DBus", "Gui", "Svg", "WaylandClient", "Widgets", "XcbQpa"}
_QT_LIBRARY = re.compile(r"(?:^|/)(?:lib)?Qt6?([A-Z]\w+)(?:\.so|\.dll|\.framework|$)")
_QT_PLUGIN = re.compile(
    r"/(lib)?(q(cocoa|offscreen|wayland|windows|xcb|jpeg|svg|svgicon|\w+style|xdgdesktopportal)"
    r"|(compose|ibus)platforminputcontextplugin|xdg-shell|adwaita|bradient)\.\w+$"
)
# Arrow's core links to its parquet, dataset, acero and substrait libraries, so those stay.
_UNUSED_FILE = re.compile(
    r"arrow_(python_)?(azure|flight|gcs|s3|parquet_encryption)"
    r"|libarrow_python\.so(\.\d+\.\d+\.\d+)?$"
    r"|^pyarrow/(include|includes|src|tests)/|\.(lib|pxd|pxi|pyi|pyx|h)$"
    r"|^cv2/data/.*\.xml$|^PySide6/(Qt/)?translations/|opengl32sw\.dll$"
    # Windows 10 and later have their own C runtime.
    r"|(^|/)(api-ms-win-[^/]+|ucrtbase)\.dll$"
)
# Python's own needs, whose versions differ between distributions, and bundled-packages.txt.
_CARRIED_LINUX_LIBRARY = re.compile(
    r"lib(python[\d.]+|bz2|crypto|expat|ffi|lzma|mpdec|sqlite3|uuid"
    r"|xcb-(cursor|icccm|image|keysyms|render-util|util))\.so"
)


def pruned(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if _is_used(*entry)]


def strip_python(libraries: Path) -> None:
    """Drop the debug data of a Python built from source. Stripping can break wheels' libraries."""
    own = [*libraries.glob("libpython*.so*"), *libraries.glob("python3*/lib-dynload/*.so")]
    subprocess.run(["strip", "--strip-debug", *own], check=True)


def _is_used(destination: str, source: str, kind: str) -> bool:
    path = PurePath(destination).as_posix()
    if _UNUSED_FILE.search(path):
        return False
    if path.startswith("PySide6/") and "/plugins/" in path:
        return bool(_QT_PLUGIN.search(path))
    if library := _QT_LIBRARY.search(path):
        return library[1] in _QT_LIBRARIES
    if sys.platform == "linux" and kind == "BINARY" and "site-packages" not in source:
        return bool(_CARRIED_LINUX_LIBRARY.match(path))
    return True
