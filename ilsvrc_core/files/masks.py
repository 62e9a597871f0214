"""Decode segmentation masks, whether they are grey, 16-bit, palette or RGB images."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ilsvrc_core.files.images import encode_mask, opened_image
from ilsvrc_core.files.store import Entry, Listing, Store
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array, Ints, first_of_runs
from ilsvrc_core.support.errors import InspectorError

WHITE = 255
"""The value of a white pixel at any bit depth. A negative value is read as this too."""
MID_GREY = 128
"""The lowest value that is nearer to white than to black."""
VALUE_COUNT = 1 << 16
"""The number of values that a pixel of a mask can have."""
LOSSLESS_SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".pgm")

ColourTable = Mapping[int, int]
"""Maps each colour, as the number 0xRRGGBB, to the mask value that it stands for."""

_GREY_STEP = 0x010101
_BLACK_AND_WHITE = (0, WHITE * _GREY_STEP)
_FEW_VALUES = 40
_MOST_RUNS_PER_PIXEL = 0.25
_LOSSLESS = ("PNG", "BMP", "TIFF", "PPM")


class ColourMaskError(InspectorError):
    """A segmentation mask has colours that cannot be turned into classes."""


class StoredPixels(NamedTuple):
    """A mask as its file has it."""

    values: Array
    """(height, width): grey levels, palette indices, or colours as 0xRRGGBB."""
    is_colour: bool = False
    palette: tuple[int, ...] = ()
    """The colour of each index, if the file has a palette."""

    def distinct(self) -> Ints:
        """Return the values that occur, in ascending order."""
        pixels = self.values.ravel()
        return np.unique(pixels[first_of_runs(pixels)])

    def with_black_first(self) -> "StoredPixels":
        """Give white the index 1 in a black-and-white palette, which encoders order at will."""
        black, white = _BLACK_AND_WHITE
        is_reversed = self.palette[:1] == (white,) and set(self.palette[1:]) <= {black}
        if not is_reversed or self.values.max() > 1:
            return self
        return StoredPixels(1 - self.values, palette=_BLACK_AND_WHITE)


class MaskArrays(Store):
    """Masks in memory, which stand in for files that are named by their positions."""

    def __init__(self, masks: Sequence[Array]) -> None:
        self.masks = masks

    def listing(self, folder: str) -> Listing:
        return Listing([], list(map(str, range(len(self.masks)))))

    def read(self, name: str, limit: limits.Limit, most: int = -1) -> bytes:
        return encode_mask(self.masks[int(name)])

    def stamp(self, folder: str, files: Sequence[str]) -> bytes:
        raise NotImplementedError("Nothing is cached for masks in memory.")

    def describe(self, name: str) -> str:
        return f"number {name}"


def packed(red: int, green: int, blue: int) -> int:
    """Return a colour as the number 0xRRGGBB."""
    return red << 16 | green << 8 | blue


def grey_level(colour: int) -> int | None:
    """Return the level of a grey 0xRRGGBB colour, or None for any other colour."""
    return None if colour % _GREY_STEP else colour // _GREY_STEP


def as_mask_values(mask: Array) -> Array:
    """Convert integers to uint8 or uint16. PyTorch's negative ignore index becomes WHITE."""
    if mask.dtype == np.uint8:
        return mask
    mask = mask.astype(np.int64, copy=False) if mask.dtype == np.int8 else mask
    is_white = (mask < 0) | (mask == VALUE_COUNT - 1)
    mask = np.where(is_white, WHITE, mask) if is_white.any() else mask
    if (highest := int(mask.max(initial=0))) <= WHITE:
        return mask.astype(np.uint8)
    return (mask.clip(max=VALUE_COUNT - 1) if highest >= VALUE_COUNT else mask).astype(np.uint16)


def read_pixels(file: Entry, *, is_strict: bool = False) -> StoredPixels:
    """Decode a mask. With `is_strict`, it must be a PNG with one channel, as servers require."""
    with opened_image(file.read(), file) as image:
        if image.format not in (("PNG",) if is_strict else _LOSSLESS):
            raise InspectorError(
                f"{file} is a {image.format} file. Save masks as PNG, which keeps labels exact."
            )
        if len(image.getbands()) > 1:
            if is_strict:
                raise ColourMaskError(
                    f"{file} has {len(image.getbands())} channels ({image.mode})."
                )
            # Read as big-endian, each pixel's four bytes are 0xRRGGBB and then the alpha.
            colours = np.asarray(image.convert("RGBA")).view(">u4")[..., 0] >> 8
            return StoredPixels(colours, is_colour=True)
        # Pillow stretches 2-bit and 4-bit greys over 0..255.
        stretch = {"L;2": 85, "L;4": 17}.get(str(image.tile[0].args)) if image.tile else None  # type: ignore[attr-defined]
        mask = np.asarray(image)
        channels = np.array(image.getpalette() or [], np.int64).reshape(-1, 3)
    if mask.dtype.kind == "f" and not np.array_equal(mask, np.floor(mask)):
        raise InspectorError(f"{file} contains fractions. A mask must contain class ids.")
    values = as_mask_values(mask.astype(np.uint8) if mask.dtype == bool else mask)
    palette = tuple((channels @ [1 << 16, 1 << 8, 1]).tolist())
    return StoredPixels(values // stretch if stretch else values, palette=palette)


def looks_like_mask(file: Entry) -> bool:
    """Whether an image has few values, or long runs of them, unlike a photograph."""
    try:
        stored = read_pixels(file)
    except InspectorError:
        return False
    count, runs = len(stored.distinct()), first_of_runs(stored.values.ravel())
    return count <= _FEW_VALUES or (count <= WHITE + 1 and runs.mean() < _MOST_RUNS_PER_PIXEL)


def read_mask(file: Entry, colours: ColourTable | None, *, by_colour: bool = False) -> Array:
    """Read a mask's values as (height, width), uint8 or uint16.

    `colours` translates a mask in colour. If it is None, only a PNG with one channel is accepted.
    With `by_colour`, the indices of a palette image mean nothing.
    """
    if isinstance(file.store, MaskArrays):
        return file.store.masks[int(file.path)]
    stored = read_pixels(file, is_strict=colours is None)
    if by_colour and stored.palette:
        colour_of_index = np.pad(stored.palette, (0, WHITE))
        stored = StoredPixels(colour_of_index[stored.values], is_colour=True)
    if stored.is_colour:
        return by_runs(stored.values, lambda pixels: _translated(pixels, colours or {}, file))
    # A palette of just the table's colours says what its indices mean, in whatever order it is.
    palette = stored.palette
    if colours and palette and len(set(palette) & colours.keys()) == len(palette):
        values = [*(colours[each] for each in palette), *range(len(palette), WHITE + 1)]
        return by_runs(stored.values, as_mask_values(np.array(values)).take)
    return stored.values if colours is None else stored.with_black_first().values


def by_runs(mask: Array, translate: Callable[[Array], Array]) -> Array:
    """Translate a mask's values. Doing so for runs is several times faster than for pixels."""
    pixels = mask.ravel()
    starts = np.flatnonzero(first_of_runs(pixels))
    lengths = np.diff(starts, append=mask.size)
    return translate(pixels[starts]).repeat(lengths).reshape(mask.shape)


def _translated(pixels: Array, colours: ColourTable, file: Entry) -> Array:
    """Turn colours into values by the table. Other greys hold their value in each channel."""
    distinct, place = np.unique(pixels, return_inverse=True)
    found: list[int] = distinct.tolist()
    if not (unknown := [each for each in found if each not in colours]):
        values = [colours[each] for each in found]
    elif all(grey_level(each) is not None for each in found):
        values = [each // _GREY_STEP for each in found]
    else:
        lacking = "which is not in the colour table" if colours else "but there is no colour table"
        colour = max(unknown, key=lambda each: grey_level(each) is None)
        raise ColourMaskError(f"{file} has the colour {tuple(colour.to_bytes(3))}, {lacking}.")
    return as_mask_values(np.array(values))[place]
