"""Settings for a process that is ours alone. A program that imports the core keeps its own."""

import os
import sys
from contextlib import suppress

# The parameters of glibc's mallopt.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process(*, is_long_lived: bool = False) -> None:
    """Set threads and allocators for speed. Call it before NumPy and Arrow are imported.

    A long-lived process gives the memory of large arrays back, though reusing it is quicker.
    """
    # BLAS would start a thread for each core while loading, and little here needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what NumPy could have used.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # A thread then waits at most this long for the interpreter lock, after each call without it.
    # Painting makes hundreds of such calls.
    sys.setswitchinterval(0.00015 if is_long_lived else 0.0005)
    if sys.platform == "linux":
        import ctypes

        largest_reused = (3 if is_long_lived else 30) << 20
        # musl lacks the call.
        with suppress(AttributeError):
            set_option = ctypes.CDLL(None).mallopt
            # In one heap, each thread can reuse what another has freed.
            set_option(_M_ARENA_MAX, 1)
            set_option(_M_MMAP_THRESHOLD, largest_reused)
            set_option(_M_TRIM_THRESHOLD, 30 << 20)
