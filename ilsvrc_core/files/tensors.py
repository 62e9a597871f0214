"""Read a safetensors file as NumPy arrays."""

from pathlib import Path

import numpy as np

from ilsvrc_core.files.npy import widened
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import UnreadableError, read_error, reason

_NUMPY_TYPES = {"BOOL": "?", "BF16": "V2", "F16": "<f2", "F32": "<f4", "F64": "<f8"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)
}


def is_safetensors(head: bytes) -> bool:
    """Return whether a file's first bytes are a 64-bit length and the start of a JSON header."""
    return head[4:9] == b"\0\0\0\0{"


def read_safetensors(path: Path) -> dict[str, Array]:
    """Return a file's tensors by name. bfloat16 becomes float32."""
    # The library's own NumPy loader refuses bfloat16, so the raw tensors are converted here.
    from safetensors import SafetensorError, deserialize

    try:
        limits.ARRAY_BYTES.enforce(path.stat().st_size, path)
        tensors = dict(deserialize(path.read_bytes()))  # type: ignore[no-untyped-call]
    except OSError as error:
        raise read_error(path, error) from error
    except SafetensorError as error:
        raise UnreadableError(f"{path} is damaged or truncated: {reason(error)}.") from error
    arrays = {}
    for name, tensor in sorted(tensors.items()):
        if (dtype := _NUMPY_TYPES.get(tensor["dtype"])) is None:
            raise UnreadableError(
                f"{name} in {path} has the type {tensor['dtype']}. Save it as float32."
            )
        arrays[name] = widened(np.frombuffer(tensor["data"], dtype)).reshape(tensor["shape"])
    return arrays
