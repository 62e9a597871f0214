"""Recognising conventions without truth, as a test file needs. Each rule wants a wide margin."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.checks import conventions as known
from ilsvrc_core.checks.convention import (
    Aspect,
    Chain,
    Labelled,
    convert_all,
    given_boxes,
    given_labels,
)
from ilsvrc_core.checks.conventions import CONVENTIONS
from ilsvrc_core.checks.evidence import sample_of
from ilsvrc_core.checks.findings import Finding
from ilsvrc_core.checks.mask_files import Masks
from ilsvrc_core.checks.shared_rules import class_positions, is_inverted
from ilsvrc_core.checks.transforms import INPUT_SIDE
from ilsvrc_core.columns import NONE, Boxes, Detections, Guesses, TrueBoxes, share
from ilsvrc_core.devkits.dataset import Dataset
from ilsvrc_core.errors import MissingTruthError
from ilsvrc_core.wording import when

_ENOUGH_ROWS = 20
_ENOUGH_FOR_STATISTICS = 200
_NEAR_PLACES = 10
# The organisers' own det demo has 3% of its boxes inverted.
_MOSTLY_SIZES = 0.15
# Taken as a corner and a size, random corners reach 1.8 times as far as either.
_REACH_OF_RANDOM_CORNERS = 1.65


def diagnose(written: Labelled, dataset: Dataset) -> Chain:
    chain: Chain = ()
    steps: tuple[Callable[[Labelled, Dataset], Chain], ...] = (
        _columns,
        _images,
        _labels,
        box_conventions,
    )
    for step in steps if len(written) else ():
        found = step(written, dataset)
        chain += found
        if step is not box_conventions:
            written = convert_all(written, found, dataset)
    return chain


def unmistakable(sample: Labelled, dataset: Dataset) -> Chain:
    """What shows in the numbers themselves, even where the model is too weak to prove it."""
    chain = _columns(sample, dataset)
    boxes = box_conventions(convert_all(sample, chain, dataset), dataset)
    return chain + (boxes if known.UNIT_COORDINATES in boxes else ())


def _is_fraction(values: np.ndarray) -> bool:
    return share((values >= 0) & (values <= 1)) > 0.95 and share((values > 0) & (values < 1)) > 0.5


def _columns(rows: Labelled, dataset: Dataset) -> Chain:
    if not isinstance(rows, Detections) or not len(rows):
        return ()
    sample = sample_of(rows)
    chain: Chain = ()
    if share(class_positions(sample.label, dataset.classes) == NONE) > 0.2:
        moves = [
            e for e in CONVENTIONS if e.aspect is Aspect.LABEL_COLUMN and e.applies(sample, dataset)
        ]
        chain = tuple(moves) if len(moves) == 1 else ()
        sample = convert_all(sample, chain, dataset)
    in_pixels = share(sample.boxes.xmax > 1.5) > 0.9
    last = in_pixels and _is_fraction(sample.boxes.ymax) and not _is_fraction(sample.confidence)
    return chain + when(last, (known.CONFIDENCE_LAST,))


def starts_again(rows: Detections, dataset: Dataset) -> bool:
    """Whether the indices of a video file fall back about as often as there are snippets."""
    snippets = dataset.images.snippets
    return bool(
        snippets is not None
        and known.FRAMES_PER_SNIPPET.applies(rows, dataset)
        and rows.image.max() >= snippets.lengths.max() / 2
        and np.count_nonzero(np.diff(rows.image) < 0) >= len(snippets.names) / 2
    )


def _images(rows: Labelled, dataset: Dataset) -> Chain:
    if not isinstance(rows, Detections):
        return ()
    if starts_again(rows, dataset):
        return (known.FRAMES_PER_SNIPPET,)
    # One stray 0 is not enough, unless it leads the file and the last image is just out of reach.
    zeros, short_by = (
        np.count_nonzero(rows.image == 0),
        dataset.images.indices.max() - rows.image.max(),
    )
    from_zero = (zeros > 1 and short_by > 0) or (rows.image[0] == 0 and short_by == 1)
    return when(from_zero, (known.INDEX_FROM_ZERO,))


def _labels(rows: Labelled, dataset: Dataset) -> Chain:
    ids, counts = np.unique(given_labels(rows), return_counts=True)
    sample = sample_of(rows)

    def misfits(chain: Chain) -> int:
        converted = convert_all(replace(sample, label=ids), chain, dataset).label
        return int(counts[class_positions(converted, dataset.classes) == NONE].sum())

    def plausibility(chain: Chain) -> float:
        converted = convert_all(sample, chain, dataset)
        if isinstance(converted, Guesses):
            return _relatedness(converted, dataset)
        return _likeness_to_validation(converted, dataset)

    labelling = (each for each in CONVENTIONS if each.aspect is Aspect.LABEL)
    chains: list[Chain] = [(each,) for each in labelling if each.applies(sample, dataset)]
    # Of readings that look alike, such as an order with and without the 1, the ids' range decides.
    chains.sort(key=misfits)
    merits = [plausibility(chain) for chain in chains]
    enough = max(0.1, 2.5 * plausibility(()), 0.8 * max(merits, default=0))
    for chain, merit in zip(chains, merits, strict=True):
        if merit >= enough:
            return chain
    # Where ids count from 0, only one other reading has an id past the last.
    from_one = (known.IDS_FROM_ONE,)
    return from_one if from_one in chains and misfits(()) > 1 and not misfits(from_one) else ()


def _relatedness(rows: Guesses, dataset: Dataset) -> float:
    """The share of later guesses near the first in WNID order, where kindred classes stand."""
    classes = dataset.classes
    position = class_positions(rows.label, classes)
    place = np.argsort(classes.sorted_by_key)[position]
    pairs = (rows.given & (position != NONE) & (position[:, :1] != NONE) & (place != place[:, :1]))[
        :, 1:
    ]
    if (
        not classes.first_id
        or len(classes) < 30 * _NEAR_PLACES
        or pairs.sum() < _ENOUGH_FOR_STATISTICS
    ):
        return 0.0
    # Fillers say nothing of the order.
    if len(np.unique(place[:, 0])) < _ENOUGH_ROWS:
        return 0.0
    near = share((np.abs(place - place[:, :1])[:, 1:] <= _NEAR_PLACES)[pairs])
    # No model keeps so close: those are placeholders like 1 2 3 4 5.
    return near if near < 0.7 else 0.0


def _validation_boxes(dataset: Dataset) -> TrueBoxes | None:
    try:
        return dataset.validation.boxes if dataset.validation else None
    except MissingTruthError:
        return None


def _likeness_to_validation(rows: Detections, dataset: Dataset) -> float:
    """How far class frequencies follow the validation truth's, beyond what luck could give."""
    truth, count = _validation_boxes(dataset), len(dataset.classes)
    position = class_positions(rows.label, dataset.classes)
    position = position[position != NONE]
    if truth is None or len(position) < _ENOUGH_FOR_STATISTICS or count < 30:
        return 0.0
    ours, theirs = (np.sqrt(np.bincount(each, minlength=count)) for each in (position, truth.label))
    if not ours.std() or not theirs.std() or np.count_nonzero(ours) < count / 2:
        return 0.0
    return max(0.0, float(np.corrcoef(ours, theirs)[0, 1]) - 0.6)


def _gives_sizes(rows: Labelled) -> bool:
    """Many boxes are inverted as corners, but as sizes they are positive and stay within reach."""
    assert rows.boxes is not None
    # Later guesses are often fillers.
    boxes = rows.boxes.take((rows.count > 0, 0)) if isinstance(rows, Guesses) else rows.boxes
    positive = (boxes.xmax > 0) & (boxes.ymax > 0)
    if len(positive) < _ENOUGH_ROWS or share(is_inverted(boxes) & positive) < _MOSTLY_SIZES:
        return False
    x, width = np.clip([boxes.xmin, boxes.xmax], -1e9, 1e9)
    start, extent, reach = np.quantile([x, width, x + width], 0.98, axis=1)
    return bool(reach < _REACH_OF_RANDOM_CORNERS * max(start, extent))


def box_conventions(rows: Labelled, dataset: Dataset) -> Chain:
    if rows.boxes is None or not len(rows):
        return ()
    sample: Labelled = sample_of(rows)
    boxes = given_boxes(sample)
    chain: Chain = ()
    if _gives_sizes(sample):
        slack = 0.02 * max(np.median(boxes.xmax), 0)
        centred = (boxes.xmin + slack >= boxes.xmax * 0.4) & (
            boxes.ymin + slack >= boxes.ymax * 0.4
        )
        chain = (known.CENTRE_SIZE if share(centred) > 0.95 else known.WIDTH_HEIGHT,)
        sample = convert_all(sample, chain, dataset)
        boxes = given_boxes(sample)
    if known.UNIT_COORDINATES.applies(sample, dataset) and share(boxes.xmax % 1 != 0) > 0.5:
        return (*chain, known.UNIT_COORDINATES)
    if len(boxes.xmin) >= _ENOUGH_FOR_STATISTICS and known.INPUT_COORDINATES.applies(
        sample, dataset
    ):
        # Large objects press against the edge of the input, on both axes.
        at_edge = (share(np.abs(side / INPUT_SIDE - 1) < 0.03) for side in boxes[2:])
        truth = _validation_boxes(dataset)
        if min(at_edge) > 0.05 and (truth is None or share(truth.boxes.xmax > 300) > 0.3):
            return (*chain, known.INPUT_COORDINATES)
    return chain


def masks_count_from_zero(masks: Masks, dataset: Dataset) -> bool:
    """Class 1, wall, is the commonest. Counted from 0 it is 0, and there is no last class."""
    pixels = np.bincount(masks.counts.predicted, masks.counts.pixels, 256)
    last = len(dataset.classes)
    return bool(pixels[0] > 0.7 * pixels[1:].max() > 0 and not pixels[last:].any())


def suspicions(rows: Labelled | Masks, dataset: Dataset) -> list[Finding]:
    """What looks wrong, but is too uncertain to convert."""
    if isinstance(rows, Masks):
        return []
    return _unclear_order(rows, dataset) + _suspect_axes(rows, dataset)


def _unclear_order(rows: Labelled, dataset: Dataset) -> list[Finding]:
    labels, classes = given_labels(rows), dataset.classes
    if (
        not classes.first_id
        or np.count_nonzero(labels == 0) < 2
        or (labels == classes.last_id).any()
    ):
        return []
    message = (
        "Class ids count from 0, but without truth nothing shows whether they follow the devkit's "
        "order or sorted-WNID order."
    )
    return [Finding("class-order-unclear", message, len(rows))]


def _suspect_axes(rows: Labelled, dataset: Dataset) -> list[Finding]:
    """Photographs are mostly wider than tall, so boxes reach further in x."""

    def lean(boxes: Boxes) -> float:
        reach = np.quantile([boxes.xmax, boxes.ymax], 0.75, axis=1)
        return float((reach[0] - reach[1]) / max(reach.max(), 1e-9))

    if rows.boxes is None:
        return []
    truth, boxes = _validation_boxes(dataset), given_boxes(sample_of(rows))
    if truth is None or min(len(truth), len(boxes.xmin)) < 2 * _ENOUGH_FOR_STATISTICS:
        return []
    if lean(truth.boxes) > 0.1 and lean(boxes) < -0.6 * lean(truth.boxes):
        message = "Boxes reach further in y than in x, but the validation truth's do the opposite."
        return [Finding("suspect-axes", message, len(rows))]
    return []


def what_is_known(rows: Labelled | Masks, dataset: Dataset) -> tuple[list[str], list[str]]:
    """What the checks without truth could verify of a file that passed them, and what not."""
    if isinstance(rows, Masks):
        return [], ["that the mask values are the right classes"]
    sample = sample_of(rows)
    verified, unverified = [], []
    if isinstance(sample, Guesses):
        is_ordered = len(sample) and _relatedness(sample, dataset) >= 0.12
        fact = "the class order: each image's guesses are related classes"
        unverified += when(sample.in_order, ["that the lines follow the list's order"])
    else:
        is_ordered = _likeness_to_validation(sample, dataset) > 0.1
        fact = "the class order: frequencies follow the validation truth"
        unverified.append("that the indices belong to the right images")
    if is_ordered:
        verified.append(fact)
    else:
        unverified.insert(0, "the class order")
    if rows.boxes is not None:
        verified.append("that boxes look like two corners in pixels")
        unverified.append("that x comes before y")
    return verified, unverified
