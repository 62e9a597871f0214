"""The score with reviewers' corrections to the truth. It only ever stands beside the official."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.gt_edits import GroundTruthEdit
from ilsvrc_core.datasets.parts import GT_LABELS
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
    """An evaluation's metrics, as they would be if the truth had these corrections."""

    evaluation: Evaluation
    notes: Sequence[Note]
    metrics: dict[str, float]

    @classmethod
    def of(cls, evaluation: Evaluation, notes: Iterable[Note]) -> "Corrected | None":
        """Score again. None without a score, or without a correction that this task can use."""
        if not evaluation.metrics or not (own := corrections_for(evaluation, notes)):
            return None
        dataset = evaluation.result.dataset
        edited = dataset.with_edits([_edit(note, dataset) for note in own])
        return cls(evaluation, own, evaluation.scored_on(edited).metrics)

    @property
    def headline(self) -> str:
        """The first figure, such as "0.612"."""
        metric = self.evaluation.metric_values[0][0]
        return format_value(self.metrics[metric.key], metric.pattern)

    @property
    def caption(self) -> str:
        """Such as "with 3 corrections"."""
        return f"with {counted(len(self.notes), 'correction')}"

    @property
    def table(self) -> Table:
        """Each figure on the truth as it is published, and as it is corrected."""
        columns = [
            Column("metric", "Metric"),
            Column("published", "Published truth"),
            Column("corrected", "Corrected truth"),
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
        """The metrics, and the corrections that they rest on."""
        return {
            "metrics": json_metrics(self.metrics),
            "corrections": correction_table(self.evaluation, self.notes).records(),
        }


def corrections_for(evaluation: Evaluation, notes: Iterable[Note]) -> list[Note]:
    """Those of `latest_corrections` that change something: the dataset may have been corrected."""
    has_boxes = Correctable.BOXES in evaluation.task_definition.correctable

    def applies(note: Note) -> bool:
        about, dataset = note.subject, evaluation.dataset
        image = dataset.images.position_of_key[about.image]
        if not has_boxes:
            return bool(_edit(note, dataset).label != dataset.load(GT_LABELS)[image])
        if not (about.side == "truth" and about.box):
            return True
        # With no prediction left, the scene is quick to make.
        return about.mark_in(evaluation.result.scene(image, math.inf), evaluation.dataset) != NONE

    return [each for each in latest_corrections(evaluation, notes) if applies(each)]


def latest_corrections(evaluation: Evaluation, notes: Iterable[Note]) -> list[Note]:
    """The notes whose corrections suit this task, oldest first. Of one thing's, the latest."""
    can, dataset = evaluation.task_definition.correctable, evaluation.dataset
    latest: dict[str, list[Note]] = defaultdict(list)
    for note in sorted((e for e in notes if e.correction), key=lambda each: each.correction_time):
        about, right = note.subject, note.correction
        assert right is not None
        is_known = about.image in dataset.images.position_of_key and (
            not right.label or right.label in dataset.classes.position_of_key
        )
        is_of_box = Correctable.BOXES in can and bool(right.box or about.box)
        if is_known and (
            is_of_box or (Correctable.IMAGE_LABELS in can and right.label not in ("", about.label))
        ):
            rivals = latest[about.image]
            rivals[:] = [e for e in rivals if Correctable.BOXES in can and not _are_rivals(e, note)]
            rivals.append(note)
    return sorted(chain(*latest.values()), key=lambda each: each.correction_time)


def _are_rivals(first: Note, second: Note) -> bool:
    """Whether they correct the same true box or image label, or add the same box."""

    def target(note: Note) -> Subject:
        about, right = note.subject, note.correction
        assert right is not None
        if about.side == "truth" and about.box:
            return about
        return replace(about, side="added", label=when(right.box, right.label), box=right.box)

    return target(first).likeness(target(second)) > 0


def _edit(note: Note, dataset: Dataset) -> GroundTruthEdit:
    about, right, position = note.subject, note.correction, dataset.classes.position_of_key
    assert right is not None
    return GroundTruthEdit(
        dataset.images.position_of_key[about.image],
        position.get(about.label, NONE),
        about.box if about.side == "truth" else None,
        position.get(right.label, NONE),
        right.box,
    )


def correction_table(evaluation: Evaluation, notes: Iterable[Note]) -> Table:
    """A row for each note that `corrections_for` gave, to patch annotations with."""
    dataset, rows = evaluation.dataset, []
    has_boxes = Correctable.BOXES in evaluation.task_definition.correctable
    keys = ["image", "change", "old_class", "class", "class_name"]
    corners = when(has_boxes, ["xmin", "ymin", "xmax", "ymax"])
    for note in notes:
        edit, about = _edit(note, dataset), note.subject
        assert note.correction is not None
        if not has_boxes or not (edit.box or edit.old_box):
            change, old = "label", dataset.classes.keys[dataset.load(GT_LABELS)[edit.image]]
        elif edit.old_box is None:
            change, old = "add", ""
        else:
            change, old = "remove" if edit.label == NONE else "change", about.label
        sides = [*(edit.old_box or [None] * 4), *(edit.box or [None] * 4)]
        key = note.correction.label
        rows.append(
            [
                about.image,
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
    """What to draw of the corrections to one image's boxes."""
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
    """The correction that gives a mark's object this label; or that makes its prediction right.

    None if there is nothing to correct.
    """
    dataset, can, mark = (
        evaluation.dataset,
        evaluation.task_definition.correctable,
        scene.mark(mark_id),
    )
    if Correctable.IMAGE_LABELS in can:
        gt = next((each for each in scene.marks if each.is_gt), None)
        guess = mark if mark and mark.rank else next((e for e in scene.marks if e.rank), None)
    elif Correctable.BOXES in can and mark:
        partner = scene.mark(mark.partner)
        gt, guess = (mark, partner) if mark.is_gt else (partner, mark)
        # A box that is taken, or is loosely another class's, belongs to another object.
        is_apart = gt and guess and (guess.label == gt.label) == (guess.overlap >= guess.threshold)
        if is_apart and gt and guess and guess.tone is Tone.WRONG:
            # But a label that is typed for "cat as dog" is meant for the cat.
            is_for_guess = label == NONE or (mark is guess and guess.label == gt.label)
            gt = None if is_for_guess else gt
    else:
        return None

    box = gt.box if gt else guess.box if guess else None
    is_typed = label != NONE
    if not is_typed and guess:
        label = guess.label
        if gt and label == gt.label and guess.tone is Tone.WRONG:
            box = guess.box
    is_right_already = gt and (label, box) == (gt.label, gt.box)
    if label == NONE or (is_right_already and not is_typed) or not (gt or box):
        return None
    return Subject.of(dataset, scene.image, gt or guess), Correction(
        dataset.classes.keys[label], box
    )
