"""Reading a text file as columns that keep their line numbers."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from ilsvrc_core.files.dialect import HIDDEN_IN_NAMES, Dialect, sniff
from ilsvrc_core.files.fields import Fields, parse_block
from ilsvrc_core.files.text import Block, TextFile
from ilsvrc_core.predictions.columns import (
    Column,
    Origin,
    Places,
    PredictionColumns,
    SavedFormat,
    Words,
)
from ilsvrc_core.predictions.line_reader import LineReader
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import UnreadableError
from ilsvrc_core.support.growing import Growing
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

# The widest rows: a row number, a name and five labelled boxes; or a row number and a tracked box.
MOST_FIELDS, _MOST_BOX_COLUMNS = 27, 9
# The estimate of lines can be a few per cent short, and outgrowing it copies every column.
_ROOM_TO_SPARE = 1.05


def first_block(file: TextFile, blocks: Iterator[Block] | None = None) -> Block:
    """Return a file's first block, from `blocks` if given. Raise UnreadableError if it is empty."""
    if (head := next(blocks or file.blocks(), None)) is None:
        raise UnreadableError(f"{file.path} is empty.")
    return head


def read_text_file(file: TextFile) -> PredictionColumns:
    """Read a text file's fields as columns, in file order. Blocks are parsed in parallel."""
    path, blocks = file.path, file.blocks()
    head = first_block(file, blocks)
    expected_lines = file.estimated_lines()
    dialect = sniff(head.text)
    has_box_rows = dialect.usual_width in (7, 8, 9)
    most_columns = _MOST_BOX_COLUMNS if has_box_rows else MOST_FIELDS

    def parse(block: Block) -> tuple[Block, Fields]:
        return block, parse_block(block.text, dialect, most_columns, is_first=block is head)

    lines = LineReader(file, dialect)
    rows = Growing(int(expected_lines * _ROOM_TO_SPARE) + 1)
    words: defaultdict[int, list[Words]] = defaultdict(list)
    comments = []
    first_line, last = 1, head
    for last, fields in thread_map(parse, chain([head], blocks)):
        report(f"Reading {path.name}", last.done)
        lines.first_lines.append(first_line)
        lines.offsets.append(last.offset)
        comments.append(fields.comments + first_line)
        for column, (where, texts) in fields.words.items():
            words[column].append(Words(where + rows.length, _restored(texts, dialect)))
        if len(fields.line):
            parts: dict[str | int, Array] = dict(enumerate(fields.columns))
            parts |= {"line": (fields.line + first_line).astype(np.int32), "width": fields.width}
            if fields.decimal is not None and fields.decimal.any():
                parts["decimal"] = fields.decimal
            rows.append(len(fields.line), parts)
        first_line += fields.line_count
        limits.ROWS.enforce(first_line - 1, path)
    file.require_unchanged()
    if not rows.length:
        held = (
            "only a header or other text" if dialect.title_lines else "only blank lines or comments"
        )
        raise UnreadableError(f"{path} has no predictions: it contains {held}.")

    columns = rows.columns()
    kept = sorted(name for name in columns if isinstance(name, int))
    return PredictionColumns(
        Origin(path.name, path, lines),
        [
            Column(columns[at], None, Words.joined(words[at]) if at in words else None, at)
            for at in kept
        ],
        columns["width"],
        Places("line", columns["line"]),
        SavedFormat(
            dialect,
            decimal=columns.get("decimal"),
            comments=np.concatenate(comments),
            is_terminated=last.terminated,
        ),
    )


def _restored(texts: Any, dialect: Dialect) -> Any:
    """Restore the spaces and brackets in image names, which were replaced for parsing."""
    if dialect.has_file_names:
        import pyarrow.compute as pc

        content = texts.buffers()[2].to_pybytes()
        for character, stand_in in HIDDEN_IN_NAMES.items():
            if stand_in.encode() in content:
                texts = pc.replace_substring(texts, stand_in, character)
    return texts
