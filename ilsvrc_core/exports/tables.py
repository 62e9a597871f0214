"""Formats a table as CSV, Markdown or LaTeX, escaping any text that would act as markup."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ilsvrc_core.analysis.table import Table, is_gap

CSV_LINE_END = "\r\n"

_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[\d.,]+%?")
_MARKDOWN = re.compile(r"[\\`*_\[\]|~$!]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"*": "{*}", "–": "--", "²": r"\textsuperscript{2}", "…": r"\ldots{}"}
)


def csv_field(value: Any) -> str:
    """Format a value as a CSV field, without rounding numbers.

    Text that a spreadsheet would run as a formula is prefixed with an apostrophe.
    """
    if not isinstance(value, str):
        return "" if is_gap(value) else str(value)
    if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        value = f"'{value}"
    return '"{}"'.format(value.replace('"', '""')) if _NEEDS_QUOTES.search(value) else value


def csv_line(values: Iterable[Any]) -> str:
    """Format values as one CSV row, including the line ending."""
    return ",".join(map(csv_field, values)) + CSV_LINE_END


def as_csv(table: Table) -> str:
    """Format a table as CSV, with column titles as the header and numbers unrounded."""
    return "".join(map(csv_line, [[column.title for column in table.columns], *table.rows]))


def _cells(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    rows = [[column.title for column in table.columns], *map(table.texts, range(len(table.rows)))]
    return [[escape(" ".join(text.split())) for text in row] for row in rows]


def as_markdown(table: Table) -> str:
    """Format a table as GitHub Markdown, with numbers rounded as they are displayed."""

    def escape(text: str) -> str:
        return (
            _MARKDOWN.sub(r"\\\g<0>", text)
            .replace("&", "&amp;")
            .replace("<", "&lt;")
            .replace(">", "&gt;")
        )

    header, *rows = _cells(table, escape)
    rule = ["---:" if column.pattern else "---" for column in table.columns]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(table: Table) -> str:
    """Format a table as a LaTeX `tabular`, with numbers rounded as they are displayed."""
    header, *rows = (
        " & ".join(row) + r" \\" for row in _cells(table, lambda text: text.translate(_LATEX))
    )
    alignment = "".join("r" if column.pattern else "l" for column in table.columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


class TableFormat(NamedTuple):
    """A format in which a table can be printed, copied or saved."""

    title: str
    suffix: str
    render: Callable[[Table], str]


TABLE_FORMATS = {
    "csv": TableFormat("CSV", ".csv", as_csv),
    "markdown": TableFormat("Markdown", ".md", as_markdown),
    "latex": TableFormat("LaTeX", ".tex", as_latex),
}
