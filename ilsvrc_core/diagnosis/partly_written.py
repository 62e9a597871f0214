"""The flexible rival of a conversion: that a part of the file is right as it is written."""

from collections.abc import Iterable

import numpy as np

from ilsvrc_core.diagnosis.parameters import LEAST_SKILL, LUCKY_HIT, MOSTLY, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Selector, fixed
from ilsvrc_core.support.arrays import Floats, Ints

# This many rows on each side vote on a row. They are about those of one image.
_VOTERS = 2

RIGHT_AS_WRITTEN = (
    "Some images' boxes fit the ground truth only as they are written, so the file mixes two "
    "conventions."
)


def is_partly_right_as_written(written: Floats, converted: Floats, orders: Iterable[Ints]) -> bool:
    """Whether leaving some rows unconverted fits clearly better than converting them all.

    `written` and `converted` are each row's agreement under the two readings. Each of `orders`
    sorts the rows so that those which may share a convention are neighbours, as by image. A row's
    reading is chosen by its neighbours alone, so that it is tested on a row that had no say.
    """
    selector = Selector[Floats](lambda values: Agreement(values, LUCKY_HIT), len(written))
    weights = np.r_[np.ones(_VOTERS), 0, np.ones(_VOTERS)] / (2 * _VOTERS)
    rivals = []
    for order in orders:
        votes = np.empty(len(order))
        votes[order] = np.convolve((written - converted)[order], weights)[_VOTERS:-_VOTERS]
        rivals.append(fixed(np.where(votes > MOSTLY * LEAST_SKILL, written, converted), USUAL / 2))
    return selector.winning_rival(converted, rivals) is not None
