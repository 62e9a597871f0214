"""Validate, score and analyse computer-vision predictions. This package does not use Qt."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.version import __version__

if TYPE_CHECKING:
    from ilsvrc_core.formats.opening import open_devkit
    from ilsvrc_core.workflows.evaluate import evaluate
    from ilsvrc_core.workflows.evaluation import Evaluation

__all__ = ["Evaluation", "InspectorError", "__version__", "evaluate", "open_devkit"]

# Loaded on first use, so that worker processes and `--help` start quickly.
_MODULES = {
    "evaluate": "workflows.evaluate",
    "Evaluation": "workflows.evaluation",
    "open_devkit": "formats.opening",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
