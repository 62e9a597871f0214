"""Gallery tiles: the thumbnails that galleries show and the Inspect page steps through."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ilsvrc_core.api import (
    NONE,
    Corners,
    Flags,
    IdentityEvent,
    Ints,
    OutcomeTable,
    Result,
    Tone,
    group_mistakes,
    when,
)


class Tile(NamedTuple):
    """One cell of a gallery: an image, or an object or region in it, with a caption."""

    image: int
    title: str
    subtitle: str
    tone: Tone | None = None
    mark_id: int = NONE
    box: Corners | None = None
    """The box of the tile's object. Without a `mark_id`, it identifies a ground-truth box."""
    region: Callable[[], Flags] | None = None
    """Returns the (height, width) mask of the pixels to highlight, for a segmentation error."""
    highlighted_ids: frozenset[int] = frozenset()
    event: IdentityEvent | None = None

    @property
    def short_title(self) -> str:
        """The title for little room. In a confusion, the class names matter more than the words."""
        return self.title.replace(", predicted as ", " → ").replace(", costs ", ", ")


@dataclass(frozen=True, eq=False)
class Tiles:
    """A lazy sequence of gallery tiles: `tile(index)` builds a tile when it comes into view."""

    result: Result
    """The result whose predictions and ground truth are drawn on the tiles."""
    min_confidence: float
    images: Ints
    tile: Callable[[int], Tile]
    summary: str = ""
    highlighted_ids: Callable[[int], frozenset[int]] = lambda image: frozenset()
    """Maps an image index to the `mark_id`s that match the selection, for whole-image tiles."""

    def __len__(self) -> int:
        return len(self.images)

    def __bool__(self) -> bool:
        return True

    @classmethod
    def of_items(cls, result: Result, outcome_table: OutcomeTable, items: Ints) -> "Tiles":
        """Return one tile per mistake among `items`, which are row indices of the outcome table.

        Rows that describe the same mistake share a tile. This is slow for many rows.
        """
        shown, frames = group_mistakes(outcome_table, items, result.dataset.images.videos)

        def tile(index: int) -> Tile:
            item = int(shown[index])
            title, facts = outcome_table.caption(item)
            return Tile(
                int(outcome_table.image[item]),
                title,
                when(frames[index] > 1, f"{frames[index]:,} frames · ") + facts,
                outcome_table.tone(item),
                int(outcome_table.mark_id[item]),
                outcome_table.box(item),
                outcome_table.region(item),
                event=outcome_table.event(item),
            )

        summary = outcome_table.summarise(items)
        return cls(result, outcome_table.min_confidence, outcome_table.image[shown], tile, summary)

    def index_of(self, image: int) -> int:
        """Return the index of the first tile of this image or of its video, or NONE."""
        videos = self.result.dataset.images.videos
        video_of = videos.of_image if videos else None
        same = (
            self.images == image if video_of is None else video_of[self.images] == video_of[image]
        )
        return int(same.argmax()) if same.any() else NONE
