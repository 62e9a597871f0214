"""Scores with reviewers' corrections to the ground truth. They never replace the official score."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.gt_edits import GroundTruthEdit, is_included, row_of
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS
from ilsvrc_core.drawing.layers.corrections import CorrectionLayer
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Scene
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.wording import counted, format_value, when
from ilsvrc_core.tasks.base import Correctable
from ilsvrc_core.workflows.document import json_metrics
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import Correction, Note, Subject, class_name, describe_correction


@dataclass(frozen=True, eq=False)
class Corrected:
    """An evaluation's metrics, recomputed with the notes' corrections to the ground truth."""

    evaluation: Evaluation
    notes: Sequence[Note]
    metrics: dict[str, float]

    @classmethod
    def of(cls, evaluation: Evaluation, notes: Iterable[Note]) -> "Corrected | None":
        """Rescore with the notes' corrections. None if there is no score or none applies."""
        if not evaluation.metrics or not (applicable := corrections_for(evaluation, notes)):
            return None
        dataset = evaluation.result.dataset
        edited = dataset.with_edits([edit_of(note, dataset) for note in applicable])
        return cls(evaluation, applicable, evaluation.scored_on(edited).metrics)

    @property
    def headline(self) -> str:
        """The corrected main metric as text, such as "0.612"."""
        metric = self.evaluation.metric_values[0][0]
        return format_value(self.metrics[metric.key], metric.pattern)

    @property
    def caption(self) -> str:
        """A caption for the corrected score, such as "with 3 corrections"."""
        return f"with {counted(len(self.notes), 'correction')}"

    @property
    def table(self) -> Table:
        """A table of each metric on the published and on the corrected ground truth."""
        columns = [
            Column("metric", "Metric"),
            Column("published", "Published ground truth"),
            Column("corrected", "Corrected ground truth"),
        ]
        rows = [
            [
                each.title,
                format_value(value, each.pattern),
                format_value(self.metrics[each.key], each.pattern),
            ]
            for each, value in self.evaluation.metric_values
        ]
        title = f"{self.caption.capitalize()} (not official)"
        return Table("corrected_scores", title, columns, rows)

    def to_json(self) -> dict[str, Any]:
        """Return the corrected metrics and the corrections that were applied."""
        return {
            "metrics": json_metrics(self.metrics),
            "corrections": correction_table(self.evaluation, self.notes).records(),
        }


class Corrections(NamedTuple):
    """The latest corrections of a dataset, oldest first, by what becomes of them."""

    applicable: list[Note]
    included: list[Note]
    """Those that the ground truth has already."""
    stale: list[tuple[Note, str]]
    """Those that no longer apply, each with the reason."""

    @classmethod
    def of(cls, dataset: Dataset, correctable: Correctable, notes: Iterable[Note]) -> "Corrections":
        """Sort the corrections in `notes`, of the kinds that are `correctable`."""
        notes, keys = list(notes), {"", *dataset.classes.keys}
        lost = (e for e in notes if e.correction and e.correction.label not in keys)
        found = cls([], [], [(each, "The dataset has no such class.") for each in lost])
        for note in latest_corrections(dataset, correctable, notes):
            edit = edit_of(note, dataset)
            if Correctable.BOXES not in correctable or not (edit.box or edit.old_box):
                is_done, is_gone = edit.label == dataset.load(GT_LABELS)[edit.image], False
            else:
                gt = dataset.load(GT_BOXES)
                is_done = is_included(gt, edit)
                is_gone = edit.old_box is not None and row_of(gt, edit) == NONE
            if is_done:
                found.included.append(note)
            elif is_gone:
                found.stale.append((note, "The ground truth no longer has this box."))
            else:
                found.applicable.append(note)
        return found


def corrections_for(evaluation: Evaluation, notes: Iterable[Note]) -> list[Note]:
    """Return the latest corrections that change an evaluation's ground truth."""
    correctable = evaluation.task_definition.correctable
    return Corrections.of(evaluation.dataset, correctable, notes).applicable


def latest_corrections(
    dataset: Dataset, correctable: Correctable, notes: Iterable[Note]
) -> list[Note]:
    """Return the notes with corrections of the kinds that are `correctable`, oldest first.

    Where several notes correct the same label or box, only the latest is returned.
    """
    has_boxes = Correctable.BOXES in correctable
    has_labels = Correctable.IMAGE_LABELS in correctable
    latest: dict[str, list[Note]] = defaultdict(list)
    for note in sorted((e for e in notes if e.correction), key=lambda each: each.correction_time):
        subject, correction = note.subject, note.correction
        assert correction is not None
        is_known = subject.image in dataset.images.position_of_key and (
            not correction.label or correction.label in dataset.classes.position_of_key
        )
        is_of_box = has_boxes and bool(correction.box or subject.box)
        is_of_label = has_labels and correction.label not in ("", subject.label)
        if is_known and (is_of_box or is_of_label):
            # Without boxes an image has only one label, so it keeps only one correction.
            earlier = when(has_boxes, latest[subject.image])
            latest[subject.image] = [*(e for e in earlier if not _have_same_target(e, note)), note]
    return sorted(chain(*latest.values()), key=lambda each: each.correction_time)


def _have_same_target(first: Note, second: Note) -> bool:
    """Whether two notes correct the same ground-truth box or image label, or add the same box."""

    def target(note: Note) -> Subject:
        subject, correction = note.subject, note.correction
        assert correction is not None
        if subject.gt_box:
            return subject
        return replace(
            subject, side="added", label=when(correction.box, correction.label), box=correction.box
        )

    return target(first).likeness(target(second)) > 0


def edit_of(note: Note, dataset: Dataset) -> GroundTruthEdit:
    """Return a note's correction in terms of the dataset's positions."""
    subject, correction, position = note.subject, note.correction, dataset.classes.position_of_key
    assert correction is not None
    return GroundTruthEdit(
        dataset.images.position_of_key[subject.image],
        position.get(subject.label, NONE),
        subject.gt_box,
        position.get(correction.label, NONE),
        correction.box,
    )


def correction_table(evaluation: Evaluation, notes: Iterable[Note]) -> Table:
    """Return a table of the corrections from `corrections_for`, for patching annotation files."""
    dataset, rows = evaluation.dataset, []
    has_boxes = Correctable.BOXES in evaluation.task_definition.correctable
    keys = ["image", "change", "old_class", "class", "class_name"]
    corners = when(has_boxes, ["xmin", "ymin", "xmax", "ymax"])
    for note in notes:
        edit, subject = edit_of(note, dataset), note.subject
        assert note.correction is not None
        if not has_boxes or not (edit.box or edit.old_box):
            change, old = "label", dataset.classes.keys[dataset.load(GT_LABELS)[edit.image]]
        elif edit.old_box is None:
            change, old = "add", ""
        else:
            change, old = "remove" if edit.label == NONE else "change", subject.label
        sides = [*(edit.old_box or [None] * 4), *(edit.box or [None] * 4)]
        key = note.correction.label
        rows.append(
            [
                subject.image,
                change,
                old,
                key,
                class_name(key, dataset),
                *when(has_boxes, sides),
                note.author,
            ]
        )
    numbers = [Column(key, key, ".0f") for key in (*(f"old_{e}" for e in corners), *corners)]
    columns = [*(Column(key, key) for key in keys), *numbers, Column("author", "author")]
    return Table("corrections", "Corrections", columns, rows)


def correction_layer(notes: Iterable[Note], dataset: Dataset, image: int) -> CorrectionLayer:
    """Return the overlay layer that draws the corrections to one image's boxes."""
    key = dataset.images.keys[image]
    return CorrectionLayer(
        [
            (box, describe_correction(note, dataset))
            for note in notes
            if note.subject.image == key
            and note.correction
            and (box := note.correction.box or note.subject.box)
        ]
    )


def propose(
    evaluation: Evaluation, scene: Scene, mark_id: int, label: int = NONE
) -> tuple[Subject, Correction] | None:
    """Return a correction to the ground truth for a scene's mark, or None if it needs none.

    With `label`, a position in the class list, the correction gives that class to the mark's
    object. Without it, the correction makes the mark's prediction correct.
    """
    dataset, correctable = evaluation.dataset, evaluation.task_definition.correctable
    mark = scene.mark(mark_id)
    if Correctable.IMAGE_LABELS in correctable:
        gt = next((each for each in scene.marks if each.is_gt), None)
        top1 = next((each for each in scene.marks if each.rank), None)
        predicted = mark if mark and mark.rank else top1
    elif Correctable.BOXES in correctable and mark:
        partner = scene.mark(mark.partner)
        gt, predicted = (mark, partner) if mark.is_gt else (partner, mark)
        # A ground-truth box that is already matched, or that has another class and a low IoU,
        # belongs to another object.
        is_apart = (
            gt
            and predicted
            and (predicted.label == gt.label) == (predicted.overlap >= predicted.threshold)
        )
        if is_apart and gt and predicted and predicted.tone is Tone.WRONG:
            # But a label that is typed for "cat, predicted as dog" is meant for the cat.
            is_for_prediction = label == NONE or (mark is predicted and predicted.label == gt.label)
            gt = None if is_for_prediction else gt
    else:
        return None

    box = gt.box if gt else predicted.box if predicted else None
    is_typed = label != NONE
    if not is_typed and predicted:
        label = predicted.label
        if gt and label == gt.label and predicted.tone is Tone.WRONG:
            box = predicted.box
    is_right_already = gt and (label, box) == (gt.label, gt.box)
    if label == NONE or (is_right_already and not is_typed) or not (gt or box):
        return None
    subject = Subject.of(dataset, scene.image, gt or predicted)
    return subject, Correction(dataset.classes.keys[label], box)
