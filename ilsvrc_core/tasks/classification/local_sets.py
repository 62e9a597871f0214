"""Reading of predictions for a dataset that has no evaluation server.

Such a dataset prescribes no image order and no class numbering, so all common ones are accepted.
The ground truth shows which ones a file uses, and a note tells the user.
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
from ilsvrc_core.diagnosis.parameters import CONVINCING, LIKELY
from ilsvrc_core.diagnosis.statistics import minus_log_p
from ilsvrc_core.files.splits import splits_in
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.predictions.columns import Column, GroundTruthColumn, PredictionColumns, Words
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

# This differs from NONE, so that an unknown predicted class never counts as correct.
_NO_GT = NONE - 1
_TOP_K_NOTE = (
    "The labels were ranked among all 1,000 ImageNet classes, and a label outside this dataset "
    "counts as wrong. Published results first mask the scores to the dataset's classes. To "
    "reproduce them, save the scores of all classes."
)


class Numbering(NamedTuple):
    """A mapping from the class numbers in a file to the dataset's class ids."""

    ids: Ints
    """The class id for each number from 0, or NONE."""
    note: str = ""

    def of(self, numbers: Array) -> Array:
        """Map class numbers to class ids. An unmapped number is NONE, or kept if above all ids."""
        ids = take_or(self.ids, positions_among(np.arange(len(self.ids)), numbers), NONE)
        return np.where(ids != NONE, ids, np.where(numbers > self.ids.max(), numbers, NONE))


class RowAssignment(NamedTuple):
    """One possible assignment of rows to images, as (rows,) image indices and a note."""

    image: Ints
    note: str = ""

    def gt_ids(self, dataset: Dataset) -> Ints:
        """Return each row's ground-truth class id, or _NO_GT if the row has no listed image."""
        image = np.where(self.image < len(dataset.images), self.image, NONE)
        return take_or(dataset.classes.ids[dataset.load(GT_LABELS)], image, _NO_GT)


def numberings(dataset: Dataset, *, are_columns: bool) -> list[Numbering]:
    """Return the common class numberings, most likely first.

    `are_columns` means that the numbers index score columns, which cover only the dataset's
    classes.
    """
    classes, folders = dataset.classes, dataset.load(FOLDER_NAMES)

    def by_folders(order: Callable[[str], Any], note: str) -> Numbering:
        places = sorted(range(len(folders)), key=lambda at: order(folders[at]))
        return Numbering(
            classes.ids[places], f"Class numbers are 0-based indices of the folders {note}."
        )

    found = [by_folders(str, "sorted as text"), by_folders(natural_order, "in natural order")]
    dataset_order = Numbering(classes.ids)
    if not np.array_equal(dataset_order.ids, found[0].ids) and not folders[0].isdecimal():
        found.insert(0, dataset_order)
    numbered = {int(e): id_ for e, id_ in zip(folders, classes.ids, strict=True) if e.isdecimal()}
    if numbered and max(numbered) < 1e6 and not are_columns:
        by_name = np.full(max(numbered) + 1, NONE)
        by_name[list(numbered)] = list(numbered.values())
        found.insert(0, Numbering(by_name))
    if classes.imagenet_index is not None:
        is_whole = len(classes) == IMAGENET_CLASS_COUNT
        note = "Class numbers are indices into ImageNet's sorted WNIDs."
        if is_whole or not are_columns:
            comes_first = is_whole or (classes.has_wnids and bool(numbered))
            found.insert(
                0 if comes_first else len(found), Numbering(classes.ids_by_imagenet_index, note)
            )
        if (official := dataset.load(ILSVRC_CLASSES)) and not are_columns:
            ids = np.nan_to_num([NONE, *map(classes.id_of, official.keys)], nan=NONE)
            found.append(Numbering(ids.astype(np.int32), "Class numbers are ILSVRC ids."))
    return found


def list_orders(dataset: Dataset) -> list[RowAssignment]:
    """Return the image indices in each order in which common data loaders read class folders."""
    names = dataset.images.names
    folder_of = [dataset.load(FOLDER_NAMES)[label] for label in dataset.load(GT_LABELS).tolist()]
    base = [name.rpartition("/")[2] for name in names]
    natural_folder = {folder: natural_order(folder) for folder in set(folder_of)}

    def by(key: Callable[[int], Any], how: str) -> RowAssignment:
        order = np.array(sorted(range(len(names)), key=key), np.int32)
        return RowAssignment(order, f"The rows follow the images {how}.")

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


def best_interpretation(
    assignments: Sequence[RowAssignment],
    numberings: Sequence[Numbering],
    numbers: Array,
    dataset: Dataset,
) -> tuple[RowAssignment, Numbering]:
    """Return the row assignment and class numbering with the highest top-1 accuracy.

    Among pairs that differ only by chance, prefer the first with at most 1% unknown class numbers.
    `numbers` is (rows, labels), with NaN where there is no number.
    """
    is_number = ~np.isnan(numbers)
    interpretations = []
    for assignment in assignments:
        gt_ids = assignment.gt_ids(dataset)
        interpretations += [(assignment, e, e.of(numbers[:, 0]) == gt_ids) for e in numberings]
    most = max((hits for *_, hits in interpretations), key=np.count_nonzero)

    # If all interpretations are at chance level, one of them still leads by luck.
    is_real = minus_log_p(most.sum(), len(most), 1 / len(dataset.classes)) >= CONVINCING
    needed = LIKELY / 3 if is_real else LIKELY

    def penalty(interpretation: tuple[RowAssignment, Numbering, Flags]) -> tuple[bool, bool]:
        _, numbering, hits = interpretation
        gained, lost = int((most & ~hits).sum()), int((hits & ~most).sum())
        is_refuted = (gained > 1 and not lost) or minus_log_p(gained, gained + lost, 0.5) >= needed
        return is_refuted, share(
            ~dataset.classes.are_known(numbering.of(numbers[is_number]))
        ) > 0.01

    return min(interpretations, key=penalty)[:2]


def _infer_from_gt_column(
    gt_column: GroundTruthColumn,
    assignments: Sequence[RowAssignment],
    usual: list[Numbering],
    dataset: Dataset,
) -> tuple[Sequence[RowAssignment], Numbering | None]:
    """Return the row assignments and class numbering that fit a table's ground-truth column.

    `usual` are the common numberings, which are tried first. The numbering is None if the column
    does not decide it. If none of `assignments` fits, all are returned.
    """
    title, column = gt_column
    values = column.translated(dataset.classes.id_of, column.values.astype(np.float64))
    learned: list[tuple[RowAssignment, Numbering | None]] = []
    for assignment in assignments:
        gt_ids = assignment.gt_ids(dataset)
        is_placed = (gt_ids != _NO_GT) & np.isfinite(values)
        numbers, ids = values[is_placed], gt_ids[is_placed]
        if column.words:
            learned += when(np.array_equal(numbers, ids), [(assignment, None)])
        elif fitting := [each for each in usual if np.array_equal(each.of(numbers), ids)]:
            return [assignment], fitting[0] if len(fitting) < len(usual) else None
        elif id_of_number := _one_number_for_each_class(numbers, ids, len(dataset.classes)):
            note = f"Classes are numbered as in {title}."
            learned.append((assignment, Numbering(np.array(id_of_number), note)))
    if not learned:
        return assignments, None
    # Equally large folders in another order look like another class numbering, so take the first.
    return [learned[0][0]], learned[0][1]


def _one_number_for_each_class(numbers: Array, ids: Ints, class_count: int) -> list[int]:
    """Return each number's class id if `numbers` enumerate all classes from 0 or 1, else []."""
    distinct, partners = np.unique([numbers, ids], axis=1)
    counts_classes = len(distinct) == class_count and distinct[0] in (0, 1)
    if not counts_classes or (np.diff(distinct) != 1).any() or len(set(partners)) < class_count:
        return []
    return [NONE] * int(distinct[0]) + partners.astype(int).tolist()


def _is_no_worse(gt_numbering: Numbering, other: Numbering, numbers: Array, gt_ids: Ints) -> bool:
    """Return whether `gt_numbering` makes about as many top-1 `numbers` correct as `other`."""
    hits, rival = (each.of(numbers) == gt_ids for each in (gt_numbering, other))
    gained, lost = int((rival & ~hits).sum()), int((hits & ~rival).sum())
    return minus_log_p(gained, gained + lost, 0.5) < LIKELY


def _are_of_other_split(paths: Words, image: Ints, dataset: Dataset) -> Flags:
    """Flag paths such as test/cat/1.jpg if the file also has the dataset's own val/cat/1.jpg."""
    if np.bincount(image).max() < 2:
        return np.zeros(len(image), bool)
    folder = dataset.load(SPLIT_FOLDER)
    is_own = paths.translate(lambda path: folder in path.replace("\\", "/").split("/")[:-1]) > 0
    return ~is_own & np.isin(image, image[is_own])


class NamedRows(NamedTuple):
    """The images that the names in a file's first column refer to."""

    image: Ints
    """(rows,): the image index, or NONE if the name is unknown or fits several images."""
    group: Ints
    """(rows,): the first image with the row's base name if several share it, else NONE."""
    group_of_image: Ints
    """(images,): the index of the first image that has the same base name."""

    @classmethod
    def of(cls, names: Column, dataset: Dataset) -> "NamedRows":
        """Look up a column of image names. If a name includes a class folder, that must match."""
        images, words = dataset.images, names.words
        assert words is not None
        image = names.translated(images.position_of, np.int32(NONE))
        if (image != NONE).all():
            image[words.rows[_are_of_other_split(words, image[words.rows], dataset)]] = NONE
            return cls(image, np.full_like(image, NONE), np.arange(len(images)))
        bases, folders = list(map(key_of, images.names)), set(dataset.load(FOLDER_NAMES))
        first = {base: at for at, base in reversed(list(enumerate(bases)))}
        group_of_image = np.array([first[base] for base in bases], np.int32)

        def by_base_name(name: str) -> int:
            has_folder = key_of(name, 2).rpartition("/")[0] in folders
            return NONE if has_folder else first.get(key_of(name), NONE)

        group = names.translated(by_base_name, np.int32(NONE))
        is_shared = (image == NONE) & (take_or(np.bincount(group_of_image), group, 0) > 1)
        image = np.where((image == NONE) & ~is_shared, group, image)
        return cls(image, np.where(is_shared, group, NONE), group_of_image)

    def joins(self, dataset: Dataset) -> Iterator[RowAssignment]:
        """Yield the ways to assign rows with a shared base name to images, by data loader order."""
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
            # Any order within a folder is accepted, but no folder may be skipped or left
            # incomplete.
            is_by_folder = np.array_equal(gt[placed], gt[order[: len(placed)]])
            is_by_name = len(placed) == len(order) and (
                first_of_runs(self.group_of_image[placed]).sum() == np.count_nonzero(sizes)
            )
            if is_by_folder or is_by_name:
                note = (
                    "Several images share a base name, so rows are matched to images by their "
                    "order. The ground truth confirms this order."
                )
                yield RowAssignment(image, note)

    def beats_chance(self, image: Ints, top1: Ints, dataset: Dataset) -> bool:
        """Return whether the (rows,) assignment `image` beats shuffling rows that share a name."""
        rows, gt = self.group != NONE, dataset.load(GT_LABELS)
        hits, class_count = top1[rows] == gt[image[rows]], len(dataset.classes)
        gt_keys = pair_keys(self.group_of_image, gt, class_count)
        is_possible = np.isin(pair_keys(self.group, top1, class_count)[rows], gt_keys)
        chance = float((is_possible / np.bincount(self.group_of_image)[self.group[rows]]).mean())
        return bool(hits.all()) or minus_log_p(hits.sum(), len(hits), chance) >= LIKELY


class ResolvedRows(NamedTuple):
    """Each row's image index and class ids, with notes on how they were inferred."""

    image: Ints
    label: Array
    in_order: bool
    notes: list[str]


def resolve_rows(
    table: PredictionColumns,
    places: tuple[Ints, bool] | None,
    label: Array,
    is_number: Flags,
    dataset: Dataset,
    findings: Findings,
    *,
    are_columns: bool,
) -> ResolvedRows:
    """Infer each row's image and class ids, choosing the interpretation that fits best.

    `places` is None if the rows have names. Otherwise it holds their (rows,) image indices under
    the image list's order, and whether these come from row order alone. `label` is (rows, labels),
    and `is_number` flags the labels that are not class ids yet. `are_columns` means that those are
    indices of score columns.
    """
    numbers = np.where(is_number, label, np.nan)
    known = numberings(dataset, are_columns=are_columns)

    def resolve(assignments: Sequence[RowAssignment]) -> tuple[RowAssignment, Array, str]:
        gt_numbering = None
        if table.gt_column:
            assignments, gt_numbering = _infer_from_gt_column(
                table.gt_column, assignments, known, dataset
            )
        if not is_number.any():
            identity = Numbering(np.arange(dataset.classes.ids[-1] + 1))
            return best_interpretation(assignments, [identity], label, dataset)[0], label, ""
        assignment, numbering = best_interpretation(assignments, known, numbers, dataset)
        if gt_numbering and are_columns and gt_numbering.ids[0] == NONE:
            # Labels may count from 1, but columns count from 0.
            gt_numbering = gt_numbering._replace(ids=gt_numbering.ids[1:])
        if gt_numbering and _is_no_worse(
            gt_numbering, numbering, numbers[:, 0], assignment.gt_ids(dataset)
        ):
            numbering = gt_numbering
        return assignment, np.where(is_number, numbering.of(numbers), label), numbering.note

    if places is not None:
        lines, in_order = places
        assignments = [RowAssignment(lines)]
        if in_order and len(lines) > len(dataset.images):
            assignments = _around_hidden_images(table, dataset, findings) or assignments
        by_name: list[RowAssignment] = []
        if table.saved.row_numbers is not None:
            by_stem = positions_among(dataset.images.name_numbers, table.saved.row_numbers)
            note = "The number in each row is read as the image's file name."
            by_name = when(share(by_stem != NONE) > 0.9, [RowAssignment(by_stem, note)])
        if in_order and lines.max() < len(dataset.images):
            assignments += [
                RowAssignment(take_or(o, lines, NONE), note) for o, note in list_orders(dataset)
            ]
        # A pandas index only counts rows, whatever the images are called, so try it as a name last.
        is_counting = table.saved.dialect.index_column
        assignment, ids, note = resolve(
            assignments + by_name if is_counting else by_name + assignments
        )
        in_order &= assignment.image is lines
    else:
        named, in_order = NamedRows.of(table.columns[0], dataset), False
        is_shared = named.group != NONE
        joins = list(named.joins(dataset)) if is_shared.any() else []
        assignment, ids, note = resolve(joins or [RowAssignment(named.image)])
        top1 = dataset.classes.positions(ids[:, 0])
        if joins and not named.beats_chance(assignment.image, top1, dataset):
            assignment, ids, note = resolve([RowAssignment(named.image)])
        _flag_names(table, assignment.image, is_shared, dataset, findings)
    is_unmasked = (dataset.classes.outside_index(ids) != NONE).any()
    notes = [assignment.note, note, when(is_unmasked, _TOP_K_NOTE)]
    return ResolvedRows(assignment.image, ids, in_order, list(filter(None, notes)))


def _around_hidden_images(
    table: PredictionColumns, dataset: Dataset, findings: Findings
) -> list[RowAssignment]:
    """Return ImageFolder's order if the rows include hidden images, such as Jupyter's copies."""
    names, hidden = dataset.images.names, dataset.load(HIDDEN_IMAGES)
    if not hidden:
        return []
    paths = [*names, *hidden]
    has_their_rows = len(table) == len(paths)
    message = (
        f"The class folders hold {counted(len(hidden), 'hidden image')}, such as {hidden[0]}. "
        "ImageFolder loads hidden images, but they are not part of the dataset."
    ) + when(has_their_rows, " Their rows are left out.")
    findings.append(Finding("hidden-images", message, len(hidden), files=hidden))
    if not has_their_rows:
        return []

    def by_folder_and_file(at: int) -> tuple[str, str, str]:
        folder, _, file = paths[at].rpartition("/")
        return paths[at].partition("/")[0], folder, file

    order = np.array(sorted(range(len(paths)), key=by_folder_and_file), np.int32)
    return [RowAssignment(np.where(order < len(names), order, NONE))]


def _flag_names(
    table: PredictionColumns, image: Ints, is_shared: Flags, dataset: Dataset, findings: Findings
) -> None:
    flagger, is_lost = RowFlagger(findings, table.line), image == NONE
    message = (
        "(gives|give) only a base name that occurs in several folders. Matching by row order "
        "does not fit the ground truth."
    )
    flagger.flag("ambiguous-image", is_lost & is_shared, message, 0)
    # Predictions for all of ImageNet also cover a dataset that is a subset of it.
    is_whole = len(np.unique(image[~is_lost])) == len(dataset.images)
    code = "other-images" if is_whole else "unknown-image"
    flagger.flag(code, is_lost & ~is_shared, "(names|name) an image that is not in the dataset.", 0)
    split = dataset.load(SPLIT_FOLDER)
    named = {"".join(key_of(path, 3).split("/")[:-2]) for path in table.leading_names()}
    if len(named) == 1 and splits_in(other := named.pop()) and splits_in(split):
        message = f"(gives|give) a path in {other}, but the dataset is {split}."
        flagger.flag("other-images", ~is_lost & (splits_in(other) != splits_in(split)), message, 0)
