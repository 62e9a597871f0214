"""Writing a file whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ilsvrc_core.errors import InspectorError, OutputExistsError, reason


def check_outside(path: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if path.resolve().is_relative_to(source.resolve()):
            where = "is inside" if source.is_dir() else "would replace"
            raise InspectorError(f"{path} {where} the input {source}. Choose another place.")


def check_target(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an input, a place inside an input folder, and an existing file unless forced."""
    check_outside(path, inputs)
    if path.exists() and not path.is_file():
        raise InspectorError(f"{path} is a folder or a device. Give the name of a file.")
    if path.exists() and not force:
        raise OutputExistsError(f"{path} exists. Use --force to replace it.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only if the block succeeds."""
    # The suffix stays last, because some writers choose their format by it.
    draft = path.with_name(f".{path.stem[:80]}.{os.urandom(4).hex()}.part{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InspectorError(f"{path} could not be written: {reason(error)}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
