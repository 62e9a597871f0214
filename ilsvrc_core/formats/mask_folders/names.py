"""How masks, their folders and their images are usually named."""

import re
from dataclasses import dataclass

from ilsvrc_core.datasets.image_list import ImageList, key_of
from ilsvrc_core.files.masks import LOSSLESS_SUFFIXES
from ilsvrc_core.files.splits import is_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE

is_mask_folder_name = re.compile(
    r"(?i:(seg(mentation)?|gt|true)?[_ -]?(masks?|labels?|annot(ation)?s?|anns?|gts?|trimaps?"
    r"|ground[_ -]?truths?|seg(mentation)?s?)([_-]?(dir|png|maps?))?)"
    r"|SegmentationClass\w*|gtFine|gtCoarse|LabeledApproved_full"
).fullmatch
is_image_folder_name = re.compile(
    r"(jpeg|png|original|rgb|input)?[_ -]?(images?|imgs?|frames|rgb|photos)(_dir)?"
    r"|leftImg8bit\w*|\d+_StillsRaw_full",
    re.IGNORECASE,
).fullmatch

# Cityscapes has several masks of each image. The first of these that a folder has is read.
CITYSCAPES_ENDINGS = tuple(
    f"_gt{quality}_{kind}"
    for kind in ("labelIds", "labelTrainIds", "color")
    for quality in ("Fine", "Coarse")
)
_ENDING = re.compile(r"[_.-](?i:mask|seg|segmentation|labels?|gt)$|_L$")
_ADDED_WORD = re.compile(r"[_.-][A-Za-z][^_./\\-]*$")
_MOST_ADDED_WORDS = 3
# Only known words, since the first word is often all that tells `cat_1` from `dog_1`.
_LEADING_WORDS = re.compile(
    r"(?<![^/])((pred(s|icted|ictions?)?|masks?|seg(mentation)?|out(put)?|results?)[_.-])+(?=[^/]+$)",
    re.IGNORECASE,
)


def split_of_masks(folder_name: str) -> str:
    """Return the split in a name such as CamVid's `val_labels` or `valannot`, or else ""."""
    found = re.fullmatch(
        r"(.+?)[_-]?(labels?|annot|masks?|gt)|(?:masks?|labels?)[_-](.+)", folder_name
    )
    split = (found[1] or found[3]) if found else ""
    return split if is_split_name(split) else ""


def masks_in(folder: Entry, *, needs_ending: bool) -> dict[str, str]:
    """Map the file name of each mask in a folder to the name of its image.

    With `needs_ending`, only names that end in a word such as `_mask` count.
    """
    files = (e for e in folder.visible_files if e.lower().endswith(LOSSLESS_SUFFIXES))
    stems = {name: key_of(name) for name in files}
    for ending in CITYSCAPES_ENDINGS:
        if own := {e: stem[: -len(ending)] for e, stem in stems.items() if stem.endswith(ending)}:
            return own
    marked = {name: _ENDING.sub("", stem) for name, stem in stems.items() if _ENDING.search(stem)}
    # The other files are images if they have these masks. Otherwise they are masks too.
    has_images = not set(marked.values()).isdisjoint(stems.values())
    # A stray copy such as 7_mask.png must not turn all the other masks into images.
    has_images &= 3 * len(marked) >= len(stems)
    return marked if needs_ending or has_images else stems | marked


@dataclass(frozen=True, eq=False)
class MaskedImages(ImageList):
    """Images whose files may add words to their names, as in `a_leftImg8bit` or `pred_a`."""

    def position_of(self, name: str) -> int:
        position = self._position_by_start(name)
        if position == NONE and (shorter := _LEADING_WORDS.sub("", name)) != name:
            return self._position_by_start(shorter)
        return position

    def _position_by_start(self, name: str) -> int:
        position, stem = super().position_of(name), key_of(name, max(self.key_depths))
        for _ in range(_MOST_ADDED_WORDS):
            if position == NONE:
                position = super().position_of(stem := _ADDED_WORD.sub("", stem))
        return position
