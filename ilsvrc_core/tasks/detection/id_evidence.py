"""Testing which columns hold the ids of detections, and how images and classes are numbered."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.datasets.parts import FILE_ORDER
from ilsvrc_core.diagnosis.box_layouts import likely_confidence
from ilsvrc_core.diagnosis.box_sample import credit
from ilsvrc_core.diagnosis.class_orders import label_numberings
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all, cost_of, in_order
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex, independent_units
from ilsvrc_core.diagnosis.neighbours import find_misplacement, steps_to_try
from ilsvrc_core.diagnosis.parameters import (
    CLIP_FRAMES,
    FEW_ROWS,
    LUCKY_HIT,
    MOSTLY,
    SAMPLE_ROWS,
    SHORTLIST_ROWS,
    STRAY_SHARE,
)
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selection, Selector, fixed
from ilsvrc_core.diagnosis.statistics import highest, spread_sample
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE, Flags, Ints, best_of_groups, renumber, share
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.detection import image_numbering as numbering
from ilsvrc_core.tasks.detection.conventions import label_conventions, placed_under
from ilsvrc_core.tasks.detection.id_columns import possible_id_columns

# A pipeline that lags by more than a second of video is not slightly off, but broken.
_LONGEST_SHIFT = 30


def select_ids(
    written: WrittenBoxes, pool: WrittenBoxes, index: GroundTruthIndex
) -> Selection[Chain]:
    """Select the reading of the ids under which the most predicted classes occur in their images.

    `pool` is a sample of `written`.
    """
    dataset = index.dataset
    unit_count = int(independent_units(np.arange(len(dataset.images)), dataset).max()) + 1
    # Most of a large file is noise, and nearly all of it if the objects are rare. But if the
    # confidences are wrong, only the other rows can show the ids.
    samples = [highest(likely_confidence(pool), SAMPLE_ROWS)]
    samples += when(len(pool) > 2 * FEW_ROWS, [highest(likely_confidence(pool), FEW_ROWS)])
    samples += when(len(pool) > SAMPLE_ROWS, [spread_sample(len(pool), SAMPLE_ROWS)])
    selections = []
    for rows in samples:
        sample = pool.take(rows)

        def measure(chain: Chain, sample: WrittenBoxes = sample) -> Agreement:
            placed = placed_under(sample, chain, dataset)
            is_invalid = (placed.image == NONE) | (placed.label == NONE)
            placed = placed.where(placed.image != NONE)
            if not len(placed):
                return Agreement(np.full(unit_count, np.nan), 1, 1)
            # The VID list is grouped by class, so chance is that of the part that the rows cover.
            chances = np.append(index.class_shares(placed.image), 0)[placed.label]
            occurs = index.counts(placed.image, placed.label) > 0
            unit = independent_units(placed.image, dataset)
            chance = Agreement.of_rows(chances, unit, unit_count, 0).mean
            return Agreement.of_rows(occurs, unit, unit_count, chance, share(is_invalid))

        selector = Selector(measure, unit_count)
        selection = selector.select((), [])
        as_written = selection.best.agreement
        if selection.answer is Answer.NONE or as_written.mean < MOSTLY or as_written.is_invalid:
            chains = _id_readings(
                written, sample, index, tries_columns=not _fits_as_written(selection)
            )
            selection = selector.select((), [fixed(each, cost_of(each)) for each in chains if each])
        if selection.answer is not Answer.NONE:
            return selection
        selections.append(selection)
    return selections[0]


def _fits_as_written(selection: Selection[Chain]) -> bool:
    return selection.answer is not Answer.NONE and not selection.best.agreement.is_invalid


def _id_readings(
    written: WrittenBoxes, sample: WrittenBoxes, index: GroundTruthIndex, *, tries_columns: bool
) -> Iterator[Chain]:
    """Yield each choice of id columns, with each numbering of the images and of the classes."""
    dataset, every = index.dataset, np.ones(len(sample), bool)
    others = possible_id_columns(sample, dataset) if tries_columns else []
    for columns in [(), *((each,) for each in others)]:
        report("Trying other conventions")
        if not dataset.images.is_video:
            of_images = numbering.image_conventions(dataset)
        elif numbering.could_count_videos(whole := convert_all(written, columns, dataset), dataset):
            of_images = [numbering.INDEX_PER_VIDEO]
        else:
            of_images = list(filter(None, [numbering.infer_frames_per_video(whole, index)]))
        rows = convert_all(sample, columns, dataset)
        for labels, _ in label_numberings(rows, every, label_conventions(dataset), dataset):
            yield from (columns + each + labels for each in [(), *((e,) for e in of_images)])


def select_images(
    written: WrittenBoxes, pool: WrittenBoxes, ids: Chain, boxes: Chain, index: GroundTruthIndex
) -> Chain:
    """Return `ids`, with a numbering of the images added if the boxes then fit better.

    Neighbouring frames hold the same classes and nearly the same boxes, so only the exact overlap
    can decide. `boxes` are the conventions of the boxes.
    """
    dataset = index.dataset
    if any(each.aspect is Aspect.IMAGE for each in ids):
        return ids
    sample = convert_all(pool, ids + boxes, dataset)
    sample = sample.take(
        highest(sample.confidence, index.affordable(min(SAMPLE_ROWS, 2 * len(index.gt) + 1)))
    )
    is_video = dataset.images.is_video
    unit = renumber(sample.image // (CLIP_FRAMES if is_video else 1))
    unit_count = int(unit.max()) + 1

    @cache
    def measure(chain: Chain) -> Agreement:
        rows = placed_under(sample, chain, dataset)
        credits = credit(index.overlaps(rows.image, None, rows.boxes))
        return Agreement.of_rows(credits, unit, unit_count, LUCKY_HIT, share(rows.image == NONE))

    def shifted(step: int) -> Chain:
        return (numbering.frames_shifted(str(step)),)

    default: Chain = ()
    others: list[Chain] = [(each,) for each in numbering.image_conventions(dataset)]
    if is_video:
        whole, from_zero = convert_all(written, ids, dataset), (numbering.INDEX_FROM_ZERO,)
        may_be_from_zero = (
            whole.image.min() == 0 and whole.image.max() < dataset.images.indices.max()
        )
        if numbering.counts_from_zero(whole, dataset) or (
            may_be_from_zero and measure(from_zero).total > measure(()).total
        ):
            default = from_zero
        others = [()]
        for direction in (1, -1):
            step, total = 0, measure(()).total
            while abs(step) < _LONGEST_SHIFT and total < (
                further := measure(shifted(step + direction)).total
            ):
                step, total = step + direction, further
            others += [shifted(step)] if step else []
    hypotheses = [fixed(each, cost_of(each)) for each in others]
    chosen = Selector[Chain](measure, unit_count).select(default, hypotheses).best.reading
    return in_order(ids + chosen) if chosen else ids


def find_misplaced_images(
    pool: WrittenBoxes, index: GroundTruthIndex, row_count: int
) -> Evidence | None:
    """Return an ambiguity if many boxes fit a nearby image in the list, and not their own."""
    dataset = index.dataset
    orders: list[Ints] = [np.arange(len(dataset.images))]
    # A data loader may follow the annotation file, which is not always sorted by id.
    if dataset.has(FILE_ORDER) and (dataset.load(FILE_ORDER) != orders[0]).any():
        orders.append(dataset.load(FILE_ORDER))
    return next(filter(None, (_find_misplaced(pool, index, e, row_count) for e in orders)), None)


def _find_misplaced(
    pool: WrittenBoxes, index: GroundTruthIndex, order: Ints, row_count: int
) -> Evidence | None:
    dataset, image_count = index.dataset, len(order)
    rows = placed_under(pool, (), dataset)
    rows = rows.where(rows.image != NONE)
    if dataset.images.is_video or not len(rows):
        return None
    rows = rows.take(best_of_groups(rows.image, rows.confidence))
    steps = steps_to_try(image_count)
    rows = rows.take(
        spread_sample(
            len(rows), max(index.affordable(SHORTLIST_ROWS * len(steps)) // len(steps), FEW_ROWS)
        )
    )
    as_written = index.overlaps(rows.image, rows.label, rows.boxes) >= DEFAULT_IOU
    missing = rows.where(~as_written)
    if len(missing) < STRAY_SHARE * len(rows):
        return None
    each_step = missing.take(np.repeat(np.arange(len(missing)), len(steps)))

    def fit_around(place: Ints) -> Flags:
        others = order[(place[:, None] + steps).ravel() % image_count]
        overlaps = index.overlaps(others, each_step.label, each_step.boxes)
        return credit(overlaps).reshape(len(missing), -1) >= MOSTLY

    places = np.argsort(order)[missing.image]
    nearby, elsewhere = map(fit_around, (places, places + image_count // 2))
    if not (where := find_misplacement(nearby, elsewhere, missing.image, as_written.sum(), steps)):
        return None
    message = (
        f"Only {as_written.mean():.0%} of the images' most confident boxes fit an object. Many of "
        f"the others fit an object in the image that is {where} in the list. The predictions may "
        "have been joined to the wrong image ids."
    )
    return ambiguity("accuracy-collapse", message, row_count) + Evidence(agrees_with_gt=True)
