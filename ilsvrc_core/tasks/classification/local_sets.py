"""Reading guesses for a set without a server, which prescribes no order and no class numbers.

Each usual way to list the images and to number the classes is as good as another. The truth tells
which one a file follows, and a note says so.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import key_of, natural_order
from ilsvrc_core.datasets.parts import (
    FOLDER_NAMES,
    GT_LABELS,
    HIDDEN_IMAGES,
    ILSVRC_CLASSES,
    SPLIT_FOLDER,
)
from ilsvrc_core.diagnosis.statistics import CONVINCING, LIKELY, minus_log_p
from ilsvrc_core.files.splits import splits_in
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.predictions.columns import GroundTruthColumn, PredictionColumns, Words
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    Flags,
    Ints,
    first_of_runs,
    positions_among,
    share,
    take_or,
)
from ilsvrc_core.support.wording import counted, when
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger

_TOP_K_NOTE = (
    "The guesses were ranked among all 1,000 classes, and one outside this set counts as wrong. "
    "Published figures mask the scores to the set's classes first: save every score to get those."
)


class Numbering(NamedTuple):
    """What a file's class numbers may stand for."""

    ids: Ints
    """The id for each number from 0, or NONE."""
    note: str = ""

    def of(self, numbers: Array) -> Array:
        """The ids. A number that stands for no class stays what it is, if that is no id either."""
        ids = take_or(self.ids, positions_among(np.arange(len(self.ids)), numbers), NONE)
        return np.where(ids != NONE, ids, np.where(numbers > self.ids.max(), numbers, NONE))


class Placing(NamedTuple):
    """Which image each row may belong to."""

    image: Ints
    note: str = ""


def numberings(dataset: Dataset, *, are_columns: bool) -> list[Numbering]:
    """The usual ones, the likeliest first. Columns of scores can only count the set's classes."""
    classes, folders = dataset.classes, dataset.load(FOLDER_NAMES)

    def by_folders(order: Callable[[str], Any], note: str) -> Numbering:
        places = sorted(range(len(folders)), key=lambda at: order(folders[at]))
        return Numbering(classes.ids[places], f"Class numbers count the folders {note}, from 0.")

    found = [by_folders(str, "sorted as text"), by_folders(natural_order, "in natural order")]
    own_order = Numbering(classes.ids)
    if not np.array_equal(own_order.ids, found[0].ids) and not folders[0].isdecimal():
        found.insert(0, own_order)
    numbered = {int(e): id_ for e, id_ in zip(folders, classes.ids, strict=True) if e.isdecimal()}
    if numbered and max(numbered) < 1e6 and not are_columns:
        by_name = np.full(max(numbered) + 1, NONE)
        by_name[list(numbered)] = list(numbered.values())
        found.insert(0, Numbering(by_name))
    if classes.imagenet_index is not None:
        is_whole = len(classes) == IMAGENET_CLASS_COUNT
        note = "Class numbers are indices among ImageNet's sorted WNIDs."
        if is_whole or not are_columns:
            comes_first = is_whole or (classes.has_wnids and bool(numbered))
            found.insert(
                0 if comes_first else len(found), Numbering(classes.ids_by_imagenet_index, note)
            )
        if (official := dataset.load(ILSVRC_CLASSES)) and not are_columns:
            ids = np.nan_to_num([NONE, *map(classes.id_of, official.keys)], nan=NONE)
            found.append(Numbering(ids.astype(np.int32), "Class numbers are ILSVRC ids."))
    return found


def list_orders(dataset: Dataset) -> list[Placing]:
    """The orders in which data loaders go through the images."""
    names = dataset.images.names
    folder_of = [dataset.load(FOLDER_NAMES)[label] for label in dataset.load(GT_LABELS).tolist()]
    base = [name.rpartition("/")[2] for name in names]
    natural_folder = {folder: natural_order(folder) for folder in set(folder_of)}

    def by(key: Callable[[int], Any], how: str) -> Placing:
        order = np.array(sorted(range(len(names)), key=key), np.int32)
        return Placing(order, f"The rows follow the images {how}.")

    return [
        by(lambda at: (folder_of[at], names[at]), "folder by folder, sorted as text"),
        by(
            lambda at: (natural_folder[folder_of[at]], names[at]),
            "folder by folder, in natural order",
        ),
        by(
            lambda at: (natural_folder[folder_of[at]], natural_order(base[at])),
            "in the natural order of their paths",
        ),
        by(base.__getitem__, "sorted by their base names"),
    ]


def best_reading(
    placings: Sequence[Placing], numberings: Sequence[Numbering], numbers: Array, dataset: Dataset
) -> tuple[Placing, Numbering]:
    """The pair with most first guesses right. Within luck, the one with fewest unknown numbers.

    `numbers` is (rows, guesses), with NaN where there is none.
    """
    gt_ids, is_number = dataset.classes.ids[dataset.load(GT_LABELS)], ~np.isnan(numbers)
    # Lines past the end of the list have no truth.
    gt_ids = np.append(gt_ids, np.full(len(numbers), NONE - 1))
    readings = [
        (
            placing,
            numbering,
            numbering.of(numbers[:, 0]) == take_or(gt_ids, placing.image, NONE - 1),
        )
        for placing in placings
        for numbering in numberings
    ]
    most = max((hits for *_, hits in readings), key=np.count_nonzero)

    # Among readings that are all at chance, one leads by luck.
    is_real = minus_log_p(most.sum(), len(most), 1 / len(dataset.classes)) >= CONVINCING
    needed = LIKELY / 3 if is_real else LIKELY

    def demerit(reading: tuple[Placing, Numbering, Flags]) -> tuple[bool, bool]:
        _, numbering, hits = reading
        gained, lost = int((most & ~hits).sum()), int((hits & ~most).sum())
        is_refuted = (gained > 1 and not lost) or minus_log_p(gained, gained + lost, 0.5) >= needed
        return is_refuted, share(
            ~dataset.classes.are_known(numbering.of(numbers[is_number]))
        ) > 0.01

    return min(readings, key=demerit)[:2]


def _as_gt_column_shows(
    gt_column: GroundTruthColumn,
    placings: Sequence[Placing],
    usual: list[Numbering],
    dataset: Dataset,
) -> tuple[Sequence[Placing], Numbering | None]:
    """The placings that a table's own ground truth bears out, and how it numbers the classes."""
    title, column = gt_column
    gt_ids = dataset.classes.ids[dataset.load(GT_LABELS)]
    values = column.values.astype(np.float64)
    if column.words:
        values[column.words.rows] = column.words.translate(dataset.classes.id_of)
    learned: list[tuple[Placing, Numbering | None]] = []
    for placing in placings:
        is_placed = (placing.image != NONE) & (placing.image < len(gt_ids)) & np.isfinite(values)
        numbers, ids = values[is_placed], gt_ids[placing.image[is_placed]]
        if column.words:
            learned += when(np.array_equal(numbers, ids), [(placing, None)])
        elif fitting := [each for each in usual if np.array_equal(each.of(numbers), ids)]:
            return [placing], fitting[0] if len(fitting) < len(usual) else None
        elif own := _one_number_for_each_class(numbers, ids, len(dataset.classes)):
            learned.append((placing, Numbering(np.array(own), f"Classes count as in {title}.")))
    if not learned:
        return placings, None
    # Folders of one size in another order look just like classes under other numbers.
    return [learned[0][0]], learned[0][1]


def _one_number_for_each_class(numbers: Array, ids: Ints, class_count: int) -> list[int]:
    """The id for each number from 0, if the numbers count all the classes from 0 or 1. Else []."""
    distinct, partners = np.unique([numbers, ids], axis=1)
    counts_classes = len(distinct) == class_count and distinct[0] in (0, 1)
    if not counts_classes or (np.diff(distinct) != 1).any() or len(set(partners)) < class_count:
        return []
    return [NONE] * int(distinct[0]) + partners.astype(int).tolist()


def _is_no_worse(
    shown: Numbering, other: Numbering, placing: Placing, numbers: Array, dataset: Dataset
) -> bool:
    """Whether the ground truth's numbering suits the predictions about as well as the other."""
    gt_ids = np.append(dataset.classes.ids[dataset.load(GT_LABELS)], NONE - 1)
    gt_ids = gt_ids[np.where(placing.image < len(gt_ids), placing.image, NONE)]
    own, rival = (each.of(numbers) == gt_ids for each in (shown, other))
    gained, lost = int((rival & ~own).sum()), int((own & ~rival).sum())
    return minus_log_p(gained, gained + lost, 0.5) < LIKELY


def _are_of_other_split(paths: Words, image: Ints, dataset: Dataset) -> Flags:
    """(paths,): those like test/cat/1.jpg, where val/cat/1.jpg is there too and is the image."""
    if np.bincount(image).max() < 2:
        return np.zeros(len(image), bool)
    folder = dataset.load(SPLIT_FOLDER)
    is_own = paths.translate(lambda path: folder in path.replace("\\", "/").split("/")[:-1]) > 0
    return ~is_own & np.isin(image, image[is_own])


class NamedRows(NamedTuple):
    """What the names in a file say of its rows."""

    image: Ints
    """(rows,), or NONE where the name is unknown or that of several images."""
    group: Ints
    """(rows,): for a base name of several images, the first of them. Else NONE."""
    group_of_image: Ints

    @classmethod
    def of(cls, table: PredictionColumns, dataset: Dataset) -> "NamedRows":
        """Look up the first column. A name that has its class's folder must have the right one."""
        images, words = dataset.images, table.words_in(0)
        assert words is not None
        image, group = np.full((2, len(table)), NONE, np.int32)
        image[words.rows] = words.translate(images.position_of)
        if (image != NONE).all():
            image[words.rows[_are_of_other_split(words, image[words.rows], dataset)]] = NONE
            return cls(image, group, np.arange(len(images)))
        bases, folders = list(map(key_of, images.names)), set(dataset.load(FOLDER_NAMES))
        first = {base: at for at, base in reversed(list(enumerate(bases)))}
        group_of_image = np.array([first[base] for base in bases], np.int32)

        def by_base_name(name: str) -> int:
            has_folder = key_of(name, 2).rpartition("/")[0] in folders
            return NONE if has_folder else first.get(key_of(name), NONE)

        group[words.rows] = words.translate(by_base_name)
        is_shared = (image == NONE) & (take_or(np.bincount(group_of_image), group, 0) > 1)
        image = np.where((image == NONE) & ~is_shared, group, image)
        return cls(image, np.where(is_shared, group, NONE), group_of_image)

    def joins(self, dataset: Dataset) -> Iterator[Placing]:
        """The ways in which a loader could have given a repeated name's rows to its images."""
        rows, gt = np.flatnonzero(self.group != NONE), dataset.load(GT_LABELS)
        rows = rows[np.argsort(self.group[rows], kind="stable")]
        group = self.group[rows]
        turn = np.arange(len(rows)) - np.searchsorted(group, group)
        sizes = np.bincount(self.group_of_image)
        if (turn >= sizes[group]).any():
            return
        for order, _ in list_orders(dataset)[:2]:
            members = order[np.argsort(self.group_of_image[order], kind="stable")]
            image = self.image.copy()
            image[rows] = members[np.searchsorted(self.group_of_image[members], group) + turn]
            placed = image[image != NONE]
            # In any order within a folder, but with no folder skipped or left half done.
            is_by_folder = np.array_equal(gt[placed], gt[order[: len(placed)]])
            is_by_name = len(placed) == len(order) and (
                first_of_runs(self.group_of_image[placed]).sum() == np.count_nonzero(sizes)
            )
            if is_by_folder or is_by_name:
                note = "Base names repeat, so rows are joined by order, as the truth bears out."
                yield Placing(image, note)

    def is_borne_out(self, image: Ints, top1: Ints, dataset: Dataset) -> bool:
        """Whether more guesses are right than if each name's rows were dealt out at random."""
        rows, gt = self.group != NONE, dataset.load(GT_LABELS)
        hits, class_count = top1[rows] == gt[image[rows]], len(dataset.classes)
        gt_keys = pair_keys(self.group_of_image, gt, class_count)
        is_possible = np.isin(pair_keys(self.group, top1, class_count)[rows], gt_keys)
        chance = float((is_possible / np.bincount(self.group_of_image)[self.group[rows]]).mean())
        return bool(hits.all()) or minus_log_p(hits.sum(), len(hits), chance) >= LIKELY


class LocalReading(NamedTuple):
    """Each row's image and class ids."""

    image: Ints
    label: Array
    in_order: bool
    notes: list[str]


def read_locally(
    table: PredictionColumns,
    places: tuple[Ints, bool] | None,
    label: Array,
    is_number: Flags,
    dataset: Dataset,
    findings: Findings,
    *,
    are_columns: bool,
) -> LocalReading:
    """`places` has the images of unnamed rows in the list's own order, and whether only that told.

    `label` is (rows, guesses), and `is_number` flags those that are not yet ids.
    """
    numbers = np.where(is_number, label, np.nan)
    known = numberings(dataset, are_columns=are_columns)

    def settled(placings: Sequence[Placing]) -> tuple[Placing, Array, str]:
        shown = None
        if table.gt_column:
            placings, shown = _as_gt_column_shows(table.gt_column, placings, known, dataset)
        if not is_number.any():
            own = Numbering(np.arange(dataset.classes.ids[-1] + 1))
            return best_reading(placings, [own], label, dataset)[0], label, ""
        placing, numbering = best_reading(placings, known, numbers, dataset)
        if shown and are_columns and shown.ids[0] == NONE:
            # Labels may count from 1, but columns count from 0.
            shown = shown._replace(ids=shown.ids[1:])
        if shown and _is_no_worse(shown, numbering, placing, numbers[:, 0], dataset):
            numbering = shown
        return placing, np.where(is_number, numbering.of(numbers), label), numbering.note

    if places is not None:
        lines, in_order = places
        placings = [Placing(lines)]
        if in_order and len(lines) > len(dataset.images):
            placings = _around_hidden_images(table, dataset, findings) or placings
        by_name: list[Placing] = []
        if table.saved.row_numbers is not None:
            by_stem = positions_among(dataset.images.name_numbers, table.saved.row_numbers)
            if share(by_stem != NONE) > 0.9:
                by_name = [Placing(by_stem, "Images go by the numbers that are their names.")]
        if in_order and lines.max() < len(dataset.images):
            placings += [Placing(take_or(o, lines, NONE), note) for o, note in list_orders(dataset)]
        # pandas numbers its rows whatever the images are called.
        is_counting = table.saved.dialect.index_column
        placing, ids, note = settled(placings + by_name if is_counting else by_name + placings)
        in_order &= placing.image is lines
    else:
        named, in_order = NamedRows.of(table, dataset), False
        is_shared = named.group != NONE
        joins = list(named.joins(dataset)) if is_shared.any() else []
        placing, ids, note = settled(joins or [Placing(named.image)])
        top1 = dataset.classes.positions(ids[:, 0])
        if joins and not named.is_borne_out(placing.image, top1, dataset):
            placing, ids, note = settled([Placing(named.image)])
        _flag_names(table, placing.image, is_shared, dataset, findings)
    is_unmasked = (dataset.classes.outside_index(ids) != NONE).any()
    notes = [placing.note, note, when(is_unmasked, _TOP_K_NOTE)]
    return LocalReading(placing.image, ids, in_order, list(filter(None, notes)))


def _around_hidden_images(
    table: PredictionColumns, dataset: Dataset, findings: Findings
) -> list[Placing]:
    """ImageFolder's order, if the rows also count hidden copies such as Jupyter's."""
    names, hidden = dataset.images.names, dataset.load(HIDDEN_IMAGES)
    if not hidden:
        return []
    paths = [*names, *hidden]
    message = (
        f"The class folders hold {counted(len(hidden), 'hidden image')}, such as {hidden[0]}. "
        "ImageFolder loads hidden images, but they are no part of the dataset."
    )
    if len(table) != len(paths):
        findings.append(Finding("hidden-images", message, len(hidden), files=hidden))
        return []
    message += " Their rows are left out."
    findings.append(Finding("hidden-images", message, len(hidden), files=hidden))

    def by_folder_and_file(at: int) -> tuple[str, str, str]:
        folder, _, file = paths[at].rpartition("/")
        return paths[at].partition("/")[0], folder, file

    order = np.array(sorted(range(len(paths)), key=by_folder_and_file), np.int32)
    return [Placing(np.where(order < len(names), order, NONE))]


def _flag_names(
    table: PredictionColumns, image: Ints, is_shared: Flags, dataset: Dataset, findings: Findings
) -> None:
    flagger, is_lost = RowFlagger(findings, table.line), image == NONE
    message = (
        "(gives|give) only a base name that several folders have, and the truth does not bear out "
        "joining them by order."
    )
    flagger.flag("ambiguous-image", is_lost & is_shared, message, 0)
    # A run over all of ImageNet also answers a set that is a part of it.
    is_whole = len(np.unique(image[~is_lost])) == len(dataset.images)
    code = "other-images" if is_whole else "unknown-image"
    flagger.flag(code, is_lost & ~is_shared, "(names|name) an image that is not in the set.", 0)
    own = dataset.load(SPLIT_FOLDER)
    named = {"".join(key_of(path, 3).split("/")[:-2]) for path in table.leading_names()}
    if len(named) == 1 and splits_in(other := named.pop()) and splits_in(own):
        message = f"(gives|give) a path in {other}, but the dataset is {own}."
        flagger.flag("other-images", ~is_lost & (splits_in(other) != splits_in(own)), message, 0)
