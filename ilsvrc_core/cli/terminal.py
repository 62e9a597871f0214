"""Tables and progress in the terminal."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from ilsvrc_core.analysis.table import Table
from ilsvrc_core.support.progress import watching

if TYPE_CHECKING:
    from rich.console import Console

_SECONDS_BEFORE_PROGRESS = 0.5
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Replace control characters with "?", so that users' files cannot control the terminal."""
    return _CONTROL.sub("?", text)


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160
    )


def say(*parts: str | tuple[str, str], indent: int = 0) -> None:
    """Print a line, wrapped to the terminal. Each part is a text, or a text and its style."""
    from rich.text import Text

    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    line = Text.assemble(*((printable(text), style) for text, style in styled))
    console = _console()
    for wrapped in line.wrap(console, console.width - indent) if console.is_terminal else [line]:
        console.print(" " * indent, wrapped, sep="", soft_wrap=True)


def show_table(table: Table) -> None:
    """Print a table under its title."""
    from rich import box
    from rich.table import Table as RichTable

    cells = [
        [each.title for each in table.columns],
        *map(table.texts, range(min(len(table.rows), 50))),
    ]
    if sum(max(map(len, each)) + 3 for each in zip(*cells, strict=True)) > _console().width:
        table = table.narrowed()
    rich_table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        rich_table.add_column(
            printable(column.title), justify="right" if column.pattern else "left", overflow="fold"
        )
    for row in range(len(table.rows)):
        rich_table.add_row(*map(printable, table.texts(row)))
    say()
    say((table.title, "bold"))
    _console().print(rich_table)


@contextmanager
def progress_line() -> Iterator[None]:
    """Show a progress bar on standard error, if it is a terminal and the work takes a while."""
    started = time.monotonic()
    shown: dict[str, Any] = {}

    def show(stage: str, fraction: float | None) -> None:
        if time.monotonic() - started < _SECONDS_BEFORE_PROGRESS:
            return
        if not shown:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
            )
            shown["bar"] = stack.enter_context(
                Progress(*columns, console=Console(stderr=True), transient=True)
            )
        bar = shown["bar"]
        if shown.get("stage") != stage:
            if "task" in shown:
                bar.remove_task(shown["task"])
            shown.update(stage=stage, task=bar.add_task(printable(stage), total=None))
        if fraction is not None:
            bar.update(shown["task"], total=1, completed=fraction)

    with ExitStack() as stack, watching(show if sys.stderr.isatty() else None):
        yield
