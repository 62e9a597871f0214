"""Write output files atomically, and protect inputs from being overwritten."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ilsvrc_core.support.errors import InspectorError, OutputExistsError, reason


def check_outside(path: Path, inputs: Iterable[Path]) -> None:
    """Raise InspectorError if `path` is an input or is inside an input folder, under any alias."""
    # A link in an input folder counts as inside, even if it leads out.
    spellings = os.path.realpath(path), os.path.realpath(path.parent), os.path.abspath(path)  # noqa: PTH100
    places = {place for each in map(Path, spellings) for place in (each, *each.parents)}
    identities = set(map(_identity, places))
    for source in inputs:
        if _identity(source) in identities:
            where = "is inside" if source.is_dir() else "would replace"
            raise InspectorError(f"{path} {where} the input {source}. Choose another output path.")


def _identity(path: Path) -> tuple[int, int] | str:
    """Return a file identity that is the same across links, letter cases and mounts."""
    with suppress(OSError):
        state = path.stat()
        # Some network drives give every file the inode number 0.
        if state.st_ino:
            return state.st_dev, state.st_ino
    return os.path.normcase(os.path.realpath(path))


def check_target(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Reject an output path that is an input, is in an input folder, or exists without `force`."""
    check_outside(path, inputs)
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return
    except OSError as error:
        raise _unwritable(path, error) from error
    if not stat.S_ISREG(mode):
        raise InspectorError(f"{path} is a folder or a device. Give the name of a file.")
    if not force:
        raise OutputExistsError(f"{path} exists. Use --force to replace it.")


def _unwritable(path: Path, error: Exception) -> InspectorError:
    return InspectorError(f"{path} could not be written: {reason(error)}.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path next to `path`, and rename it to `path` if the block succeeds."""
    # The suffix stays last, because some writers choose their format by it.
    draft = path.with_name(f".{path.stem[:100]}.{os.urandom(4).hex()}.part{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except (OSError, UnicodeEncodeError) as error:
        raise _unwritable(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a new folder next to `path`, and put it in place of `path` if the block succeeds."""
    import shutil

    stem = f".{path.name[:100]}.{os.urandom(4).hex()}"
    draft, old = path.with_name(f"{stem}.part"), path.with_name(f"{stem}.old")
    try:
        draft.mkdir()
        yield draft
        if path.exists():
            path.rename(old)
        draft.rename(path)
    except (OSError, UnicodeEncodeError) as error:
        raise _unwritable(path, error) from error
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        for each in (draft, old):
            shutil.rmtree(each, ignore_errors=True)


def final_name(draft: Path) -> str:
    """Return the final name of a `whole_file` temporary path (at most 100 stem characters)."""
    return draft.name[1:].rsplit(".", 3)[0] + draft.suffix


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically. Undecodable bytes from file names become question marks."""
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="")
