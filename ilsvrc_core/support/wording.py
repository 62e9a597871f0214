"""Format numbers and lists for messages."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar, cast

Items = TypeVar("Items", bound=str | list[Any] | tuple[Any, ...])


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 image" or "1,200 images"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], last: str = "and", most: int = 6) -> str:
    """Join words as "a, b and c". Words after the first `most` become "and N more"."""
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def uncapitalised(title: str) -> str:
    """Return a title as part of a sentence. An abbreviation such as "COCO" keeps its capitals."""
    return title if title[:2].isupper() else title[:1].lower() + title[1:]


def capitalised(phrase: str) -> str:
    """Return a phrase with a capital first letter. Unlike `str.capitalize`, keep other capitals."""
    return phrase[:1].upper() + phrase[1:]


def format_value(value: float | None, pattern: str) -> str:
    """Format a number with a format specification, or return a dash for None and NaN."""
    return "–" if value is None or math.isnan(value) else format(value, pattern)


def format_rates(*rates: float) -> list[str]:
    """Format shares as percentages, with a decimal if any would otherwise look like 0% or 100%."""
    needs_decimal = any(0 < min(each, 1 - each) < 0.02 for each in rates)
    return [f"{each:.{int(needs_decimal)}%}" for each in rates]


def finite_or_none(value: float) -> float | None:
    """Return the number, or None for NaN and infinity, which JSON cannot represent."""
    return float(value) if math.isfinite(value) else None


def when(condition: object, part: Items) -> Items:
    """Return `part` if the condition is true, otherwise an empty value of the same type."""
    return part if condition else cast(Items, part[:0])
