"""Robust linear models of how predicted boxes differ from their objects, and their inverses.

Fitting the objects as a function of the boxes would pull noisy boxes towards the average box, and
so improve on any weak model. Fitting the boxes and inverting that removes only systematic errors.
"""

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.diagnosis.box_sample import BoxSample
from ilsvrc_core.support.arrays import Flags, Floats, Ints, best_of_groups
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, listed, when

_ITERATIONS = 4
_TINY = 1e-30


def _centres_and_sizes(boxes: Boxes) -> tuple[Floats, Floats]:
    """Return the boxes' centres and sizes, each of shape (2, boxes) for x and y."""
    start, end = np.nan_to_num(np.reshape(boxes, (2, 2, -1))).clip(-1e6, 1e6)
    return (start + end) / 2, end - start


class Corrections:
    """Fits corrections to a sample's `boxes`. Arguments called `rows` flag the training rows."""

    def __init__(self, sample: BoxSample, boxes: Boxes) -> None:
        self.boxes, self._sample, self._side = boxes, sample, sample.sizes
        centre, self._size = _centres_and_sizes(boxes)
        gt_centre, gt_size = _centres_and_sizes(sample.pairs.gt_boxes)
        side = self._side[:, sample.pairs.row]
        # Positions count from the middle of the image, so that they say nothing about its size.
        self._centre, self._gt_centre = centre - self._side / 2, gt_centre - side / 2
        self._gt_size = np.maximum(gt_size, 1)
        # Errors grow with the size of a box, but even a tiny box is off by a few pixels.
        self._noise = self._gt_size + side / 20
        # Overlap cannot pair boxes that are far off, so the shape counts most.
        in_place, in_size = self._misfits(self._centre, self._size)
        misfits = in_size + in_place / (1 + in_place)
        self._pair = best_of_groups(sample.pairs.row, -misfits)
        self._weights = 1 / np.bincount(sample.pairs.row) / (1 + misfits[self._pair]) ** 6
        self.gt_row = sample.pairs.gt_row[self._pair]
        """(rows,): the object that each box most likely belongs to."""

    def linear(self, rows: Flags) -> Boxes:
        """Correct all boxes by one model, in which errors depend on position and on any size."""
        pair, weights = self._pair, self._weights
        for _ in range(_ITERATIONS):
            gt_centre, gt_size = self._gt_centre[:, pair], self._gt_size[:, pair]
            precision, ones = weights * rows / self._noise[:, pair] ** 2, np.ones_like(gt_size)
            zoom, growth = _least_squares([gt_size, ones], self._size - gt_size, precision)
            slope, by_size, by_side, offset = _least_squares(
                [gt_centre, gt_size, self._side, ones], self._centre - gt_centre, precision
            )
            size = (self._size - growth) / (1 + zoom)
            centre = (self._centre - by_size * size - by_side * self._side - offset) / (1 + slope)
            pair = best_of_groups(self._sample.pairs.row, -np.add(*self._misfits(centre, size)))
            weights = self._reweighted(centre, size, pair)
        return self._as_boxes(centre, size)

    def by_group(self, group: Ints, rows: Flags) -> Boxes:
        """Correct each `group`, (rows,), in whichever way gains most on its training rows.

        The ways are a scale and an offset, a growth and an offset in units of the box's size, and
        mirroring or rotating the image. A group that gains by none is left as it is.
        """
        fitted = np.array([self._fitted(group, rows, is_relative=e) for e in (False, True)])
        options = np.concatenate([fitted, self._turned])
        # Two parameters can always fit one box, so that gain does not count.
        gains = [*self._gains(fitted), *self._turned_gains]
        totals = np.array([np.bincount(group, each * rows) for each in gains]) - 1
        best, is_gain = totals.argmax(axis=0)[group], totals.max(axis=0)[group] > 0
        return Boxes(*np.where(is_gain, options[best, :, np.arange(len(group))].T, self.boxes))

    def _fitted(self, group: Ints, rows: Flags, *, is_relative: bool) -> Boxes:
        pair, weights = self._pair, self._weights
        gt_centre, gt_size = self._gt_centre[:, pair], self._gt_size[:, pair]
        for _ in range(_ITERATIONS // 2):
            precision = weights * rows / self._noise[:, pair] ** 2

            def total(values: Floats | float, precision: Floats = precision) -> Floats:
                return np.array([np.bincount(group, e) for e in values * precision]) + _TINY

            if is_relative:
                squares = total(gt_size**2)
                size = self._size / (total(self._size * gt_size) / squares)[:, group]
                shift = (total((self._centre - gt_centre) * gt_size) / squares)[:, group]
                centre = self._centre - shift * size
            else:
                mean, gt_mean = ((total(e) / total(1))[:, group] for e in (self._centre, gt_centre))
                centre, spread = self._centre - mean, gt_centre - gt_mean
                # A size has four times the variance of a centre.
                together = total(centre * spread + self._size * gt_size / 4)
                zoom = (together / total(spread**2 + gt_size**2 / 4))[:, group]
                centre, size = centre / zoom + gt_mean, self._size / zoom
            weights = self._reweighted(centre, size, pair)
        return self._as_boxes(centre, size)

    @lazy
    def _turned(self) -> Floats:
        """(ways, 4, rows): the corners after each way to mirror or rotate their image."""
        x, y = np.array(self.boxes[::2]), np.array(self.boxes[1::2])
        width, height = self._side
        ways = [
            [new_x[0], new_y[0], new_x[1], new_y[1]]
            for first, second in ((x, y), (y, x))
            for new_x in (first, width - first[::-1])
            for new_y in (second, height - second[::-1])
        ]
        return np.array(ways[1:])

    @lazy
    def _turned_gains(self) -> Floats:
        return self._gains(self._turned)

    @lazy
    def _credits(self) -> Floats:
        return self._sample.credits(self.boxes)

    def _gains(self, options: Floats) -> Floats:
        """Return the (options, rows) gains in credit of (options, 4, rows) corners."""
        return self._sample.credits(Boxes(*options.swapaxes(0, 1))) - self._credits

    def _misfits(self, centre: Floats, size: Floats) -> tuple[Floats, Floats]:
        """Return each pair's relative error in position and in size, both of shape (pairs,)."""
        centre, size = (each[:, self._sample.pairs.row] for each in (centre, size))
        larger = np.maximum(abs(size), self._gt_size)
        in_place, in_size = abs(centre - self._gt_centre), abs(size - self._gt_size)
        return (in_place / larger).sum(axis=0), (in_size / larger).sum(axis=0)

    def _reweighted(self, centre: Floats, size: Floats, pair: Ints) -> Floats:
        """Return Geman-McClure weights, by which rows that still miss their object hardly count."""
        errors = abs(centre - self._gt_centre[:, pair]) + abs(size - self._gt_size[:, pair])
        errors = np.nan_to_num((errors / self._noise[:, pair]).sum(axis=0), nan=np.inf)
        # Most rows of a weak model miss, so the scale is the lower quartile.
        scale = np.partition(errors, len(errors) // 4)[len(errors) // 4] + 1e-3
        return np.nan_to_num(1 / (1 + np.square(errors / scale)) ** 2)

    def _as_boxes(self, centre: Floats, size: Floats) -> Boxes:
        centre = centre + self._side / 2
        return Boxes(*(centre - size / 2), *(centre + size / 2))


def _least_squares(features: list[Floats], target: Floats, weights: Floats) -> Floats:
    """Return the (features, 2, 1) coefficients for each axis. All arguments are (2, rows)."""
    design = np.stack(features, axis=1)
    weighted = design * weights[:, None]
    normal = weighted @ design.swapaxes(1, 2)
    # The ridge keeps the system solvable where all images or objects have one size.
    normal += (1e-6 * normal + _TINY) * np.eye(len(features))
    return np.asarray(np.linalg.solve(normal, weighted @ target[..., None]), float).swapaxes(0, 1)


def described(sample: BoxSample, boxes: Boxes, corrected: Boxes) -> str:
    """Return a sentence on how `boxes` differ from the objects that they fit once `corrected`."""
    on_objects = sample.credits(corrected) > 0
    (centres, sizes), (right_centres, right_sizes) = (
        _centres_and_sizes(each.take(on_objects)) for each in (boxes, corrected)
    )
    faults = []
    for axis, (side, back, forward) in enumerate(
        [("width", "left", "right"), ("height", "up", "down")]
    ):
        centre, right_centre, right_size = centres[axis], right_centres[axis], right_sizes[axis] + 1
        ratio, shift = np.median((sizes[axis] + 1) / right_size), np.median(centre - right_centre)
        relative = abs(np.median((centre - right_centre) / right_size))
        # Every model is off by a few percent.
        faults += when(abs(ratio - 1) > 0.03, [f"have {ratio:.2f} times their object's {side}"])
        if np.dot(centre - centre.mean(), right_centre - right_centre.mean()) < 0:
            faults.append(f"are mirrored {'top to bottom' if axis else 'left to right'}")
        elif relative > 0.03:
            faults.append(
                f"lie {relative:.0%} of their {side} ({counted(round(abs(shift)), 'pixel')}) too "
                f"far {forward if shift > 0 else back}"
            )
    return f"Typically, the boxes {listed(faults) or 'are off by a few percent of their size'}."
