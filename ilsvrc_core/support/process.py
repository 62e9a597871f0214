"""Settings for a process that is ours alone. A program that imports the core keeps its own."""

import os
import sys
from contextlib import suppress

_M_ARENA_MAX = -8
_REUSED_BYTES = 30 << 20


def tune_process() -> None:
    """Set threads and allocators for speed. Call it before NumPy and Arrow are imported."""
    # BLAS would start a thread for each core while loading, and little here needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what NumPy could have used.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # A thread then waits at most this long for the interpreter lock, after each call without it.
    sys.setswitchinterval(0.0005)
    # Once glibc has freed a block, it reuses those up to that size instead of asking the kernel.
    bytes(_REUSED_BYTES)
    if sys.platform == "linux":
        import ctypes

        # In one heap, each thread can reuse what another has freed. musl lacks the call.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
