"""Thread and process versions of `map`. Results keep their order, and workers end with the call."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from queue import SimpleQueue
from typing import TypeVar

import numpy as np

from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.cache import Arrays
from ilsvrc_core.support.progress import in_background

Item = TypeVar("Item")
Answer = TypeVar("Answer")

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
_MOST_WORKERS = 60
_ROWS_AT_ONCE = 1 << 16


def thread_map(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """Map `work` over `items` on threads. Use it for work that releases the GIL, as NumPy does."""
    pool = ThreadPoolExecutor(CORES)
    try:
        yield from _in_order(
            lambda item: pool.submit(copy_context().run, work, item), items, lambda: None
        )
    finally:
        pool.shutdown(cancel_futures=True)


def both(main: Callable[[], Item], beside: Callable[[], Answer]) -> tuple[Item, Answer]:
    """Call `main`, and `beside` on another thread meanwhile. Only `main` shows its progress."""
    stop = threading.Event()

    def quietly() -> Answer:
        with in_background(stop):
            return beside()

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(copy_context().run, quietly)
        try:
            return main(), other.result()
        finally:
            stop.set()


def in_parts(work: Callable[[slice], Array], count: int) -> Array:
    """Compute (..., count) values on threads, in parts whose temporary arrays fit the cache."""
    # The first part, even if it is empty, gives the shape and the type.
    first = work(slice(0, _ROWS_AT_ONCE))
    if count <= _ROWS_AT_ONCE:
        return first
    values = np.empty((*first.shape[:-1], count), first.dtype)
    values[..., :_ROWS_AT_ONCE] = first

    def fill(start: int) -> None:
        part = slice(start, start + _ROWS_AT_ONCE)
        values[..., part] = work(part)

    list(thread_map(fill, range(_ROWS_AT_ONCE, count, _ROWS_AT_ONCE)))
    return values


def process_map(
    work: Callable[[Item], Arrays],
    items: Iterable[Item],
    while_waiting: Callable[[], None],
) -> Generator[Arrays, None, None]:
    """Map `work` over `items` in worker processes. Use it for work that holds the GIL.

    `while_waiting` is called regularly and may raise to cancel. See `Worker.call` for the
    restrictions on `work` and the items.
    """
    # Imported late, because a warm cache needs no worker.
    from ilsvrc_core.support.workers import Worker

    workers: list[Worker] = []
    idle: SimpleQueue[Worker] = SimpleQueue()
    # These threads only wait on the workers' pipes.
    pool = ThreadPoolExecutor(CORES)

    def call_idle_worker(item: Item) -> Arrays:
        worker = idle.get()
        try:
            return worker.call(work, item)
        finally:
            idle.put(worker)

    def submit(item: Item) -> Future[Arrays]:
        if len(workers) < min(CORES, _MOST_WORKERS):
            workers.append(Worker())
            idle.put(workers[-1])
        return pool.submit(call_idle_worker, item)

    try:
        yield from _in_order(submit, items, while_waiting)
    finally:
        for worker in workers:
            worker.kill()
        pool.shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()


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
