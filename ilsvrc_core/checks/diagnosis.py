"""Finding the conventions that a file follows, by scoring a sample of it under each."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ilsvrc_core.checks import conventions as known
from ilsvrc_core.checks import label_free
from ilsvrc_core.checks.convention import (
    Aspect,
    Chain,
    Convention,
    Labelled,
    convert_all,
    given_boxes,
    given_labels,
    image_positions,
)
from ilsvrc_core.checks.conventions import CONVENTIONS
from ilsvrc_core.checks.evidence import (
    CONVINCING,
    BoxProbe,
    Hits,
    chance_rate,
    first_guess_test,
    gains_much,
    sample_of,
    standard_score,
    surprise,
)
from ilsvrc_core.checks.mask_files import Masks
from ilsvrc_core.checks.shared_rules import class_positions, is_inverted
from ilsvrc_core.columns import NONE, Detections, Guesses, share
from ilsvrc_core.devkits.dataset import Dataset
from ilsvrc_core.errors import MissingTruthError
from ilsvrc_core.metrics.overlap import PLAIN_THRESHOLD
from ilsvrc_core.progress import report
from ilsvrc_core.wording import when

_BEYOND_CHANCE_PIXELS = 0.1
_ROWS_FOR_SHIFTS = 20_000
_FRAMES_THAT_MOVE_ALIKE = 5
_STANDARD_ERRORS = 4.5
_BOX_ASPECTS = (Aspect.AXES, Aspect.SHAPE, Aspect.SCALE)
# A frame looks like its neighbours, so hits cannot tell these: they get their own tests.
_NOT_BY_HITS = (known.FRAMES_PER_SNIPPET, known.FRAMES_EARLY, known.FRAMES_LATE)


def diagnose_guesses(written: Guesses, dataset: Dataset) -> Chain:
    """Labels are judged apart from boxes, since many entries give placeholder boxes."""
    sample = sample_of(written)
    try:
        hits = first_guess_test(dataset)
    except MissingTruthError:
        return label_free.diagnose(written, dataset)
    chain = _search(sample, (Aspect.IMAGE, Aspect.LABEL, Aspect.GUESS_ORDER), hits, dataset)
    if written.boxes is None:
        return chain
    sample = convert_all(sample, chain, dataset)
    try:
        probe = BoxProbe(dataset)
    except MissingTruthError:
        return chain + label_free.box_conventions(sample, dataset)
    found = _search(sample, _BOX_ASPECTS, probe.hits, dataset)
    return chain + (found or label_free.unmistakable(sample, dataset))


def diagnose_detections(written: Detections, dataset: Dataset) -> Chain:
    try:
        probe = BoxProbe(dataset)
    except MissingTruthError:
        return label_free.diagnose(written, dataset)
    sample = sample_of(written)
    chain = _search(sample, tuple(Aspect), probe.hits, dataset)
    if dataset.images.is_video:
        chain = _frame_numbering(written, chain, probe, dataset)
    return chain or label_free.unmistakable(sample, dataset)


def diagnose_masks(written: Masks, dataset: Dataset) -> Chain:
    counts = written.counts
    labelled = counts.pixels * (counts.true > 0)
    if labelled.any():
        right, shifted = (labelled[counts.predicted + step == counts.true].sum() for step in (0, 1))
        from_zero = shifted > 3 * right and shifted > _BEYOND_CHANCE_PIXELS * labelled.sum()
    else:
        from_zero = label_free.masks_count_from_zero(written, dataset)
    resized = known.MASKS_RESIZED.applies(written, dataset)
    return when(from_zero, (known.MASKS_FROM_ZERO,)) + when(resized, (known.MASKS_RESIZED,))


def _readings(
    rows: Labelled, aspects: tuple[Aspect, ...], options: Iterable[Convention], dataset: Dataset
) -> Iterator[tuple[Chain, Labelled]]:
    """The rows under every combination of conventions that could suit them."""
    if not aspects:
        yield (), rows
        return
    for chain, earlier in _readings(rows, aspects[:-1], options, dataset):
        yield chain, earlier
        for each in options:
            if each.aspect is aspects[-1] and each.applies(earlier, dataset):
                yield (*chain, each), convert_all(earlier, [each], dataset)


def _search(sample: Labelled, aspects: tuple[Aspect, ...], hits: Hits, dataset: Dataset) -> Chain:
    if not len(sample):
        return ()
    left_out = _NOT_BY_HITS + when(dataset.images.is_video, (known.INDEX_FROM_ZERO,))
    options = [each for each in CONVENTIONS if each not in left_out]

    def merit(reading: tuple[Chain, Labelled]) -> tuple[int, int]:
        report("Trying other conventions")
        return int(hits(reading[1]).sum()), -len(reading[0])

    chain, converted = max(_readings(sample, aspects, options, dataset), key=merit)
    for each in chain:
        rest = tuple(other for other in chain if other is not each)
        without = convert_all(sample, rest, dataset)
        if not gains_much(hits(without), hits(converted), 0.05):
            chain, converted = rest, without
    return chain if chain and _is_evident(chain, sample, converted, hits, dataset) else ()


def _is_evident(
    chain: Chain, sample: Labelled, converted: Labelled, hits: Hits, dataset: Dataset
) -> bool:
    before, after = hits(sample), hits(converted)
    if not gains_much(before, after, 0.2):
        return False
    is_broken = _is_broken(sample, dataset)
    # A model that takes one object for the next class, frame after frame, has no other ids.
    is_narrow = dataset.images.is_video and len(np.unique(converted.label[after])) < 3
    if is_narrow and not is_broken and not np.array_equal(sample.label, converted.label):
        return False
    # One filler box for every image also fits better once enlarged, but it fits any image as well.
    of_boxes = all(each.aspect in _BOX_ASPECTS for each in chain)
    luck = max(before.mean(), chance_rate(converted, hits, dataset, of_boxes=of_boxes))
    # A few rows that are faulty as written, and all right converted, need less proof.
    needed = CONVINCING / 4 if is_broken and after.all() else CONVINCING
    return surprise(int(after.sum()), len(after), luck) >= needed


def _is_broken(rows: Labelled, dataset: Dataset) -> bool:
    return bool(
        (isinstance(rows, Guesses) and rows.answers < len(dataset.images))
        or (image_positions(rows, dataset) == NONE).any()
        or (class_positions(given_labels(rows), dataset.classes) == NONE).any()
        or share(is_inverted(given_boxes(rows))) > 0.2
    )


def _frame_numbering(written: Detections, chain: Chain, probe: BoxProbe, dataset: Dataset) -> Chain:
    rows = written
    if any(each.aspect is Aspect.LABEL_COLUMN for each in chain):
        rows = convert_all(written, chain, dataset)
    could_restart = known.FRAMES_PER_SNIPPET.applies(rows, dataset)
    if could_restart and (found := _per_snippet(written, chain, probe, dataset)):
        return found
    # Objects move little from frame to frame, so this takes far more rows than hits do.
    sample = convert_all(
        written.take(slice(None, None, len(written) // _ROWS_FOR_SHIFTS + 1)), chain, dataset
    )
    if not len(sample):
        return chain
    before = probe.overlaps(sample)
    stretch = np.maximum(image_positions(sample, dataset), 0) // _FRAMES_THAT_MOVE_ALIKE
    starts_at_zero = rows.image.min() == 0 and rows.image.max() < dataset.images.indices.max()
    for shift in (
        known.INDEX_FROM_ZERO if starts_at_zero else known.FRAMES_EARLY,
        known.FRAMES_LATE,
    ):
        after = probe.overlaps(convert_all(sample, [shift], dataset))
        gains = np.where(np.maximum(before, after) >= PLAIN_THRESHOLD, after - before, 0)
        needed = 0 if shift is known.INDEX_FROM_ZERO else _STANDARD_ERRORS
        if standard_score(gains, stretch) > needed:
            return (*chain, shift)
    return chain


def _per_snippet(written: Detections, chain: Chain, probe: BoxProbe, dataset: Dataset) -> Chain:
    """The whole chain, if frames are numbered per snippet."""
    convention, snippets = known.FRAMES_PER_SNIPPET, dataset.images.snippets
    assert snippets is not None
    sample = convert_all(sample_of(written), chain, dataset)
    before = np.count_nonzero(probe.hits(sample))
    if not convention.needs(written, dataset):
        running = sample_of(convert_all(written, [convention], dataset))
        rest = _search(
            running, tuple(each for each in Aspect if each is not Aspect.IMAGE), probe.hits, dataset
        )
        after = np.count_nonzero(probe.hits(convert_all(running, rest, dataset)))
        return (convention, *rest) if after > 1.5 * before + 5 else ()
    # Without the order to go by, each row may belong to any snippet.
    starts = snippets.starts
    few = sample.take(np.arange(0, len(sample), len(sample) // 300 + 1))
    fits = np.array([probe.hits(replace(few, image=few.image + start)) for start in starts])
    as_written = np.count_nonzero(probe.hits(few))
    in_one = fits.sum(axis=1).max() > max(3 * as_written, len(few) / 5, 10)
    in_many = fits.any(axis=0).sum() > max(3 * as_written, 10) and label_free.starts_again(
        written, dataset
    )
    return (convention,) if in_one or in_many else ()
