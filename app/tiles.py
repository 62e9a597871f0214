"""What galleries show, and what the Inspect page steps through."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ilsvrc_core.analysis.mistakes import group_mistakes
from ilsvrc_core.analysis.outcome_table import OutcomeTable
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.data.objects import Corners
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import NONE, Flags, Ints
from ilsvrc_core.support.wording import when


class Tile(NamedTuple):
    """One cell of a gallery: an image, or a mark or region in it, and a caption."""

    image: int
    title: str
    subtitle: str
    tone: Tone | None = None
    mark_id: int = NONE
    box: Corners | None = None
    """That of its mark. Without a `mark_id`, it names a true one."""
    region: Callable[[], Flags] | None = None
    in_question: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False)
class Tiles:
    """Tiles in order. Each is made only when it comes into view."""

    result: Result
    """Whose scenes are drawn on them."""
    min_confidence: float
    images: Ints
    tile: Callable[[int], Tile]
    summary: str = ""
    in_question: Callable[[int], frozenset[int]] = lambda image: frozenset()
    """For tiles of whole images, the `mark_id`s in each that the selection is about."""

    def __len__(self) -> int:
        return len(self.images)

    def __bool__(self) -> bool:
        return True

    @classmethod
    def of_items(
        cls, result: Result, outcome_table: OutcomeTable, items: Ints, summary: str = ""
    ) -> "Tiles":
        """One tile for each mistake among a ledger's items. This is slow for many."""
        shown, frames = group_mistakes(outcome_table, items, result.dataset.images.videos)

        def tile(place: int) -> Tile:
            item = int(shown[place])
            title, facts = outcome_table.caption(item)
            return Tile(
                int(outcome_table.image[item]),
                title,
                when(frames[place] > 1, f"{frames[place]:,} frames · ") + facts,
                outcome_table.tone(item),
                int(outcome_table.mark_id[item]),
                outcome_table.box(item),
                outcome_table.region(item),
            )

        return cls(result, outcome_table.min_confidence, outcome_table.image[shown], tile, summary)

    def place_of(self, image: int) -> int:
        """The position of the first tile of an image or its snippet, or NONE."""
        videos = self.result.dataset.images.videos
        unit = videos.of_image if videos else None
        same = self.images == image if unit is None else unit[self.images] == unit[image]
        return int(same.argmax()) if same.any() else NONE
