"""Read images, and write and resize segmentation masks. By default, EXIF is ignored."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from ilsvrc_core.files.store import Entry
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import InspectorError, LimitError, reason

if TYPE_CHECKING:
    from PIL.Image import Image

Size = tuple[int, int]
"""Width and height in pixels."""

IMAGE_SUFFIXES = (".jpeg", ".jpg", ".png", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp")
"""The file extensions that torchvision's ImageFolder accepts."""

_HEADER_BYTES = 1 << 14
_ORIENTATION = 0x0112
_JPEG_SEGMENT = struct.Struct(">BBHBHH")
# Pillow's decoders, by a file's first bytes. Anything else is treated as a JPEG.
_DECODERS = {b"\x89P": "Png", b"BM": "Bmp", b"P5": "Ppm", b"P6": "Ppm", b"RI": "WebP"}
_DECODERS |= {b"II": "Tiff", b"MM": "Tiff"}


def is_image_file(name: str) -> bool:
    """Return whether a file name has an image extension."""
    return name.lower().endswith(IMAGE_SUFFIXES)


@contextmanager
def opened_image(content: bytes, source: object) -> Iterator["Image"]:
    """Open an image with Pillow. Any failure in the block becomes an InspectorError."""
    # Choose the decoder by content, because one of ImageNet's .JPEG files is a PNG.
    name = _DECODERS.get(content[:2], "Jpeg")
    decoder = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    try:
        with decoder(io.BytesIO(content)) as image:
            limits.PIXELS.enforce(image.width * image.height, source)
            yield image
    except InspectorError:
        raise
    except Exception as error:  # Pillow raises many exception types for damaged files.
        raise InspectorError(f"{source} is damaged or is not an image: {reason(error)}.") from error


def _orientation(image: "Image") -> int:
    """Return the EXIF orientation from the header, or 1 if there is none that can be read."""
    with suppress(Exception):
        if "exif" in image.info and image.format != "TIFF":
            return int(image.getexif().get(_ORIENTATION, 1))
    return 1


def is_turned(file: Entry) -> bool:
    """Return whether an image's EXIF orientation turns or mirrors it. A damaged one is not."""
    with suppress(InspectorError):
        if not _size_of_plain_jpeg(file.read(most=_HEADER_BYTES)):
            with opened_image(file.read(), file) as image:
                return _orientation(image) != 1
    return False


def _size_of_plain_jpeg(head: bytes) -> Size | None:
    """Return the size of a JPEG without EXIF data, or None. Pillow takes several times as long."""
    at = 2 if head.startswith(b"\xff\xd8") else len(head)
    while at + 9 <= len(head):
        mark, kind, length, _, height, width = _JPEG_SEGMENT.unpack_from(head, at)
        if mark != 0xFF or kind in (0xE1, 0xDA, 0xFF):
            break
        if kind in (0xC0, 0xC1, 0xC2):
            return (width, height) if 0 < width * height <= limits.PIXELS.most else None
        at += 2 + length
    return None


def read_size(file: Entry, *, upright: bool = False) -> Size:
    """Read an image's width and height from its header. `upright` follows its EXIF orientation."""

    def size_in(content: bytes) -> Size:
        with opened_image(content, file) as image:
            return image.size[::-1] if upright and 5 <= _orientation(image) <= 8 else image.size

    head = file.read(most=_HEADER_BYTES)
    if size := _size_of_plain_jpeg(head):
        return size
    try:
        return size_in(head)
    except LimitError:
        raise
    except InspectorError:
        # Long metadata can push the size past the first bytes.
        return size_in(file.read())


def read_image(file: Entry, smallest: int = 0, *, upright: bool = False) -> Array:
    """Read a (height, width, 3) RGB image. A JPEG may be reduced to about `smallest` px a side."""
    from PIL import ImageOps

    with opened_image(file.read(), file) as image:
        if smallest:
            image.draft("RGB", (smallest, smallest))
        if upright and _orientation(image) != 1:
            ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def read_grey(file: Entry, smallest: int) -> tuple[Array, Size]:
    """Read (height, width) grey levels, maybe reduced as by `read_image`, and the full size."""
    with opened_image(file.read(), file) as image:
        size = image.size
        image.draft("L", (smallest, smallest))
        if image.mode.startswith("I"):
            # Pillow would clip 16-bit values to 255, and the image would seem white.
            return (np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8), size
        return np.asarray(image.convert("L")), size


def is_grey_png(content: bytes, size: Size) -> bool:
    """Return whether `content` is an 8-bit greyscale PNG of this size, as `encode_mask` writes."""
    bit_depth, colour_type = 8, 0
    header = b"IHDR" + struct.pack(">IIBB", *size, bit_depth, colour_type)
    return content[1:4] == b"PNG" and content.startswith(header, 12)


def encode_mask(mask: Array) -> bytes:
    """Encode a (height, width) mask as a greyscale PNG: 8-bit, or 16-bit for uint16."""
    from PIL import Image

    content = io.BytesIO()
    # A mask consists of runs of one value, so searching for other repeats only costs time.
    pixels = mask if mask.dtype == np.uint16 else mask.astype(np.uint8)
    Image.fromarray(pixels).save(content, "PNG", compress_type=zlib.Z_RLE)
    return content.getvalue()


def resize_mask(mask: Array, size: Size) -> Array:
    """Resize a mask to (width, height) by nearest neighbour, so that no new label appears."""

    def nearest(new_length: int, old_length: int) -> Array:
        return ((np.arange(new_length) + 0.5) * old_length / new_length).astype(np.intp)

    (width, height), (old_height, old_width) = size, mask.shape
    return mask[nearest(height, old_height)][:, nearest(width, old_width)]


def image_window(shape: tuple[int, ...], size: Size, padding: str) -> tuple[slice, slice]:
    """Return the row and column slices of a padded mask that cover an image of this `size`.

    The image is scaled to fit `shape` and placed at the top left, or in the middle if `padding` is
    "centred". With "unscaled", it is never enlarged.
    """
    (height, width), zoom = shape, min(shape[1] / size[0], shape[0] / size[1])
    zoom = min(zoom, 1) if padding == "unscaled" else zoom
    shown_width, shown_height = (max(round(side * zoom), 1) for side in size)
    is_centred = padding == "centred"
    left, top = (is_centred * spare // 2 for spare in (width - shown_width, height - shown_height))
    return slice(top, top + shown_height), slice(left, left + shown_width)
