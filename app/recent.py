"""The titles of recent work, for the File menu and the Start page."""

from collections.abc import Sequence

from app.demo import is_demo
from ilsvrc_core.api import Request, short_names, when


def recent_titles(requests: Sequence[Request]) -> list[str]:
    """Return a menu title for each request, with folder names where file names are the same."""
    shown = [[*each.prediction_paths[:1], *filter(None, [each.dataset_root])] for each in requests]
    paths = [path for pair in shown for path in pair]
    name_of = dict(zip(paths, short_names(paths), strict=True))
    titles = []
    for request, pair in zip(requests, shown, strict=True):
        more = when(
            len(request.prediction_paths) > 1, f" and {len(request.prediction_paths) - 1} more"
        )
        # A single & would mark a shortcut.
        title = f"{more}  ·  ".join(name_of[path] for path in pair).replace("&", "&&")
        titles.append(when(is_demo(request), "Demo: ") + title)
    return titles
