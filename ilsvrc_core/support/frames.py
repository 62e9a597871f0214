"""The one place that uses pandas, which is imported only when a user asks for a data frame."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ilsvrc_core.support.errors import InspectorError


def data_frame(content: Any, columns: Sequence[str]) -> Any:
    """Return records, or a mapping of columns, as a pandas DataFrame."""
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise InspectorError("A data frame needs pandas. Install it first.") from None
    return pandas.DataFrame(content, columns=list(columns))
