"""Read a Parquet file as NumPy columns, or write one."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.fields import as_numpy
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import UnreadableError, reason

_PANDAS_INDEX = "__index_level_0__"
_PLAIN_NUMBERS = {
    pa.from_numpy_dtype(each).id: each for each in (np.int32, np.int64, np.float32, np.float64)
}
_FEW_TEXTS = 200_000
"""More than these are worth importing pandas for, since `to_pylist` is slow in older Arrow."""


def is_parquet(head: bytes) -> bool:
    """Return whether a file that begins with these bytes is Parquet."""
    # The magic number is followed by a binary page header, unlike a table's first word.
    return head.startswith(b"PAR1") and not head[4:5].decode("latin-1").isprintable()


def read_parquet(path: Path, content: bytes | None = None) -> dict[str, Array]:
    """Return the (rows,) columns by name. `content` is the file's bytes, if it is in an archive.

    A cell that holds a list is an array. An unnamed pandas index comes first, with the name "".
    """
    try:
        with pa.OSFile(str(path)) if content is None else pa.BufferReader(content) as source:
            file = open_parquet(source)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.ROWS.enforce(file.metadata.num_rows, path)
            limits.ARRAY_BYTES.enforce(sum(each.total_byte_size for each in groups), path)
            table = file.read_all().flatten()
        named = sorted(
            zip(table.column_names, table.columns, strict=True),
            key=lambda each: each[0] != _PANDAS_INDEX,
        )
        return {name.replace(_PANDAS_INDEX, ""): _as_numpy(column) for name, column in named}
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnreadableError(f"{path} is damaged or truncated: {reason(error)[:200]}.") from error


def open_parquet(source: Any) -> Any:
    """Return the reader of an Arrow file or buffer."""
    # pyarrow.parquet would also load ssl and the cloud file systems, which the bundle leaves out.
    from pyarrow._parquet import ParquetReader

    file = ParquetReader()
    file.open(source)
    return file


def write_parquet(table: Any) -> bytes:
    """Return an Arrow table as a Parquet file, with pyarrow's usual settings."""
    from pyarrow._parquet import ParquetWriter

    sink = pa.BufferOutputStream()
    writer = ParquetWriter(
        sink,
        table.schema,
        version="2.6",
        compression="snappy",
        use_dictionary=True,
        writer_engine_version="V2",
        data_page_version="1.0",
    )
    writer.write_table(table)
    writer.close()
    return bytes(sink.getvalue())


def _as_numpy(column: Any) -> Array:
    if pa.types.is_dictionary(column.type):
        # Converted directly, a null in a categorical column would become one of the categories.
        column = column.cast(column.type.value_type)
    # Arrow's own conversion imports pandas if it is installed, which takes longer than most files.
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if is_text and len(column) <= _FEW_TEXTS:
        return np.array(column.to_pylist(), object)
    if column.type.id in _PLAIN_NUMBERS and not column.null_count:
        return as_numpy(column.combine_chunks(), _PLAIN_NUMBERS[column.type.id])
    return column.to_numpy()
