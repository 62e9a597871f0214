"""Re-reading lines or records of a predictions file, to show them as excerpts."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ilsvrc_core.files.dialect import Dialect
from ilsvrc_core.files.json_lists import JsonBatch, batches_of_list
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.support.progress import report

_LONGEST_EXCERPT = 400


@dataclass(frozen=True, eq=False)
class LineReader:
    """Re-reads lines of a text file by number.

    `first_lines` and `offsets` give the first line number and the byte offset of each block.
    """

    file: TextFile
    dialect: Dialect
    first_lines: list[int] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)

    def read(self, numbers: Iterable[int]) -> dict[int, str]:
        """Return the text, up to 400 bytes, of each line in `numbers`. Lines count from 1."""
        self.file.require_unchanged()
        wanted = sorted(set(map(int, numbers)), reverse=True)
        found: dict[int, str] = {}
        while wanted and self.offsets:
            start = max(int(np.searchsorted(self.first_lines, wanted[-1], "right")) - 1, 0)
            first = self.first_lines[start]
            for block in self.file.blocks(self.offsets[start]):
                report("Reading lines")
                lines = block.text.split(b"\n")[:-1]
                while wanted and wanted[-1] < first + len(lines):
                    line = lines[wanted[-1] - first][:_LONGEST_EXCERPT]
                    found[wanted.pop()] = line.decode("utf-8-sig", "ignore")
                first += len(lines)
                # Seeking in a gzipped file starts from the top.
                if not wanted or (wanted[-1] > first + len(lines) and not self.file.is_gzipped):
                    break
            else:
                break
        return found


class RecordReader(LineReader):
    """Re-reads records of a JSON list by number. `first_lines` has each block's first record."""

    def _runs(self) -> Iterator[JsonBatch]:
        return batches_of_list(self.file)

    def read(self, numbers: Iterable[int]) -> dict[int, str]:
        self.file.require_unchanged()
        wanted = sorted(set(map(int, numbers)))
        found: dict[int, str] = {}
        for (first, end), batch in zip(
            pairwise([*self.first_lines, math.inf]), self._runs(), strict=False
        ):
            report("Reading records")
            if not wanted or first > wanted[-1]:
                break
            if in_block := [number for number in wanted if first <= number < end]:
                records = dict(enumerate(batch.records(), int(first)))
                found |= {
                    n: json.dumps(records[n])[:_LONGEST_EXCERPT] for n in in_block if n in records
                }
        return found
