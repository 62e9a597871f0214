"""The name and version that Windows shows in a program's properties."""

from PyInstaller.utils.win32 import versioninfo

from ilsvrc_core.version import __version__
from scripts.installers.layout import TITLE

_US_ENGLISH, _UNICODE = 0x0409, 0x04B0


def version_resource(program: str) -> versioninfo.VSVersionInfo:
    numbers = (*(int(part) for part in __version__.split(".")[:3]), 0)
    fields = {
        "FileDescription": TITLE,
        "FileVersion": __version__,
        "OriginalFilename": f"{program}.exe",
        "ProductName": TITLE,
        "ProductVersion": __version__,
    }
    table = versioninfo.StringTable(
        f"{_US_ENGLISH:04X}{_UNICODE:04X}",
        [versioninfo.StringStruct(name, value) for name, value in fields.items()],
    )
    return versioninfo.VSVersionInfo(
        versioninfo.FixedFileInfo(filevers=numbers, prodvers=numbers),
        [
            versioninfo.StringFileInfo([table]),
            versioninfo.VarFileInfo(
                [versioninfo.VarStruct("Translation", [_US_ENGLISH, _UNICODE])]
            ),
        ],
    )
