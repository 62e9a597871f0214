"""Spreading one piece of work over the cores. Results come in order, and no worker outlives it."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from types import ModuleType
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def thread_map(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """For work that releases the interpreter lock, as NumPy, Arrow and Pillow do."""
    pool = ThreadPoolExecutor(CORES)
    try:
        yield from _in_order(
            lambda item: pool.submit(copy_context().run, work, item), items, lambda: None
        )
    finally:
        pool.shutdown(cancel_futures=True)


def process_map(
    work: Callable[[Item], Answer],
    items: Iterable[Item],
    while_waiting: Callable[[], None],
) -> Iterator[Answer]:
    """For work that holds the interpreter lock. `while_waiting` may raise to stop it at once."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(min(CORES, 60), get_context("spawn"), _ignore_interrupts)

    def submit(item: Item) -> Future[Answer]:
        # A spawned worker runs the main module again, and a user's script may have no guard.
        main = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            return pool.submit(work, item)
        finally:
            sys.modules["__main__"] = main

    try:
        yield from _in_order(submit, items, while_waiting)
    finally:
        # The executor has no public way to stop a running call before Python 3.14.
        for worker in list((pool._processes or {}).values()):
            worker.terminate()
        pool.shutdown(cancel_futures=True)


def _ignore_interrupts() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _in_order(
    submit: Callable[[Item], Future[Answer]],
    items: Iterable[Item],
    while_waiting: Callable[[], None],
) -> Iterator[Answer]:
    pending: deque[Future[Answer]] = deque()

    def oldest() -> Answer:
        while not wait([pending[0]], timeout=0.1).done:
            while_waiting()
        return pending.popleft().result()

    for item in items:
        pending.append(submit(item))
        # Reading only a little ahead keeps memory flat.
        if len(pending) > 2 * CORES:
            yield oldest()
    while pending:
        yield oldest()
