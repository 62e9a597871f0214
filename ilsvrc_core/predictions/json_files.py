"""Recognising JSON files and reading them in one piece."""

import json
import re
from pathlib import Path
from typing import Any

from ilsvrc_core.files.text import TextFile
from ilsvrc_core.support.errors import UnreadableError, reason

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?[\s\[]*\{")


def is_json(path: Path, head: bytes) -> bool:
    """Whether the file at `path`, whose first bytes are `head`, is JSON or JSON Lines."""
    # A .json file that begins with a comment is invalid JSON, but must not be read as a table.
    could_be = b"[" in head[:9] or head.startswith((b"//", b"/*", b"#"))
    return bool(_JSON_START.match(head)) or (".json" in path.suffixes and could_be)


def read_json(file: TextFile) -> Any:
    """Parse a JSON file. A JSON Lines file gives a list with one value per line."""
    content = file.read_whole()
    try:
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{file.path} is not valid JSON: {reason(error)}.") from error
