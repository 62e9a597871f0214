"""A property that is computed on first use."""

import copy
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """A `cached_property` without the lock that all instances share in Python 3.11."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))


def fresh_copy(instance: Value) -> Value:
    """Return a shallow copy whose lazy properties will be recomputed."""
    fresh = copy.copy(instance)
    for name in list(vars(fresh)):
        if isinstance(getattr(type(instance), name, None), lazy):
            del vars(fresh)[name]
    return fresh
