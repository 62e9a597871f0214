"""Validate, score and analyse computer-vision predictions. This package does not use Qt."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.version import __version__

if TYPE_CHECKING:
    from ilsvrc_core.formats.opening import open_devkit
    from ilsvrc_core.library.comparison import Comparison, compare
    from ilsvrc_core.library.evaluate import evaluate
    from ilsvrc_core.library.evaluation import Evaluation
    from ilsvrc_core.library.evaluator import Evaluator
    from ilsvrc_core.library.rows import Rows

__all__ = [
    "Comparison",
    "Evaluation",
    "Evaluator",
    "InspectorError",
    "Rows",
    "__version__",
    "compare",
    "evaluate",
    "open_devkit",
]

# Loaded on first use, so that worker processes and `--help` start quickly.
_MODULES = {
    "compare": "library.comparison",
    "Comparison": "library.comparison",
    "evaluate": "library.evaluate",
    "Evaluation": "library.evaluation",
    "Evaluator": "library.evaluator",
    "Rows": "library.rows",
    "open_devkit": "formats.opening",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
