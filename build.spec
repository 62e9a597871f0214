# PyInstaller's recipe for one folder that holds both programs. scripts/build-installer runs it.
import shutil
import sys
from pathlib import Path

sys.path.insert(0, SPECPATH)

from ilsvrc_core.version import __version__
from scripts.installers.documents import write_documents
from scripts.installers.layout import CHECKOUT, ICON, PACKAGE, TEMPLATES, TITLE
from scripts.installers.pruning import EXCLUDED_MODULES, pruned, strip_python

LAUNCHERS = CHECKOUT / "scripts" / "installers" / "launchers"

# Listed from the files, because ilsvrc_core imports some of its modules by name.
own_modules = [
    ".".join(file.relative_to(CHECKOUT).with_suffix("").parts)
    for package in ("app", "ilsvrc_core")
    for file in (CHECKOUT / package).rglob("[!_]*.py")
]
resources = [
    (str(path), f"app/_resources/{path.name if path.is_dir() else ''}")
    for path in (CHECKOUT / "resources").iterdir()
    if path != TEMPLATES
]

# One analysis serves both programs, which halves the build.
analysis = Analysis(
    [str(LAUNCHERS / "window.py"), str(LAUNCHERS / "command_line.py")],
    pathex=[SPECPATH],
    datas=resources,
    # Pillow's decoders are imported by name.
    hiddenimports=own_modules + [f"PIL.{each}ImagePlugin" for each in ("Bmp", "Ppm", "Tiff", "WebP")],
    excludes=EXCLUDED_MODULES,
    # As loose files, the modules are stored once and not inside each program.
    noarchive=True,
)
modules = PYZ(analysis.pure)
files = pruned(analysis.binaries + analysis.datas)

documents = Path(workpath, "documents")
bundled = files + analysis.scripts + analysis.graph.make_pure_toc()
write_documents((source for _, source, _ in bundled), documents)


def program(name, *, without, console):
    version = None
    if sys.platform == "win32":
        from scripts.installers.version_resource import version_resource

        version = version_resource(name)
    return EXE(
        modules,
        [script for script in analysis.scripts if script[0] not in without],
        exclude_binaries=True,
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else str(ICON),
        version=version,
        upx=False,
    )


window = program("ilsvrc-inspector", without={"command_line"}, console=False)
# PySide6's start-up hook loads Qt, whose system libraries a server does not have.
command_line = program("ilsvrc", without={"window", "pyi_rth_pyside6"}, console=True)
folder = COLLECT(window, command_line, files, name=PACKAGE, upx=False)

if sys.platform == "linux":
    strip_python(Path(folder.name, "_internal"))
if sys.platform == "darwin":
    BUNDLE(
        folder,
        Tree(str(documents)),
        name=f"{TITLE}.app",
        icon=str(ICON),
        bundle_identifier=PACKAGE,
        version=__version__,
        # PyInstaller would take these from whichever program it saw last.
        info_plist={
            "CFBundleExecutable": "ilsvrc-inspector",
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
            # These can be dropped on its icon. It is never the default program for them.
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "Datasets and predictions",
                    "CFBundleTypeRole": "Viewer",
                    "LSHandlerRank": "Alternate",
                    "LSItemContentTypes": ["public.folder", "public.data"],
                }
            ],
        },
    )
else:
    # Beside the programs, where people look, and not among the libraries.
    shutil.copytree(documents, folder.name, dirs_exist_ok=True)
