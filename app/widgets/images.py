"""Conversions between NumPy arrays and QImages. All of this is safe off the GUI thread."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QIODevice, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage

from ilsvrc_core.api import Array, whole_file


def _wrapped(pixels: Array, pixel_format: QImage.Format) -> QImage:
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], pixel_format)


def rgb_image(pixels: Array) -> QImage:
    """Copy (height, width, 3) uint8 RGB pixels into a QImage."""
    pixels = np.ascontiguousarray(pixels)
    return _wrapped(pixels, QImage.Format.Format_RGB888).convertToFormat(QImage.Format.Format_RGB32)


def indexed_image(values: Array, colours: Sequence[int]) -> QImage:
    """Convert (height, width) uint8 palette indices to a QImage. `colours` are ARGB integers."""
    values = np.ascontiguousarray(values, np.uint8)
    image = _wrapped(values, QImage.Format.Format_Indexed8)
    image.setColorTable(list(colours))
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def rgb_pixels(image: QImage) -> Array:
    """Copy a QImage's pixels into a (height, width, 3) uint8 RGB array."""
    rgb = image.convertToFormat(QImage.Format.Format_RGB888)
    lines = np.frombuffer(rgb.constBits(), np.uint8).reshape(rgb.height(), rgb.bytesPerLine())
    return lines[:, : 3 * rgb.width()].reshape(rgb.height(), rgb.width(), 3).copy()


def fitted(size: QSizeF, room: QRectF) -> QRectF:
    """Return the largest rectangle with the aspect ratio of `size`, centred inside `room`."""
    size = size.scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
    return QRectF(room.center() - QPointF(size.width(), size.height()) / 2, size)


def save_png(image: QImage, path: Path) -> None:
    """Write an image as a PNG file atomically, so that a failure leaves no partial file."""
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    with whole_file(path) as draft:
        draft.write_bytes(buffer.data().data())
