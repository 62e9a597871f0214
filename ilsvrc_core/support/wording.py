"""Numbers and lists as they read in sentences."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar, cast

Items = TypeVar("Items", bound=str | list[Any] | tuple[Any, ...])


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun, such as "1 image" or "1,200 images"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], last: str = "and", most: int = 6) -> str:
    """Words as "a, b and c". Past `most` of them, the rest are only counted."""
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def format_value(value: float | None, pattern: str) -> str:
    """A formatted number, or a dash where there is none."""
    return "–" if value is None or math.isnan(value) else format(value, pattern)


def finite_or_none(value: float) -> float | None:
    """The number, or None for NaN and infinity, which JSON lacks."""
    return float(value) if math.isfinite(value) else None


def when(condition: object, part: Items) -> Items:
    """`part` if the condition holds, and otherwise an empty text, list or tuple like it."""
    return part if condition else cast(Items, part[:0])
