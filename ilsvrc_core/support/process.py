"""Process-wide tuning for the app and command line. It is not applied to library users."""

import os
import sys
from contextlib import suppress

# The parameters of glibc's mallopt.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_PIECE_BYTES, _MOST_PREPARED_BYTES = 16 << 20, 160 << 20


def tune_process(*, is_long_lived: bool = False) -> None:
    """Set threads and allocators for speed. Call it before NumPy and Arrow are imported.

    A long-lived process returns the memory of large arrays to the system, though reuse is faster.
    """
    # BLAS would start a thread for each core while loading, and little here needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps freed memory that NumPy could have reused.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # This limits how long a thread waits for the GIL after each call that released it. Painting the
    # window makes hundreds of such calls.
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
            # Memory that was returned costs a page fault when the next block needs it again.
            set_option(_M_TRIM_THRESHOLD, (30 if is_long_lived else 200) << 20)


def prepare_memory_for(path: "os.PathLike[str]") -> None:
    """Have another core fetch the memory for a large file, while this one imports modules.

    The first use of each page costs a fault, and those are a sixth of the work on such a file. Call
    this after `tune_process`, which makes glibc keep the memory for the arrays.
    """
    if sys.platform != "linux" or not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return
    import ctypes
    from threading import Thread

    # Columns of numbers take about one and a half times the size of their text.
    wanted = min(os.path.getsize(path) * 3 // 2, _MOST_PREPARED_BYTES)  # noqa: PTH202
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    # They are allocated at once, so that they lie together and can be reused as one.
    pieces = [libc.malloc(_PIECE_BYTES) for _ in range(wanted // _PIECE_BYTES)]

    def touch_and_free() -> None:
        for address in filter(None, pieces):
            ctypes.memset(address, 0, _PIECE_BYTES)
            libc.free(ctypes.c_void_p(address))

    Thread(target=touch_and_free, daemon=True).start()


def has_display() -> bool:
    """Return whether a window can be opened. Only Linux can be without a display."""
    variables = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    return sys.platform != "linux" or any(map(os.environ.get, variables))
