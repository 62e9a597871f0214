"""Lists the decisions about how predictions were read, with the basis of each."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ilsvrc_core.datasets.kinds import (
    LABELLED_IMAGES,
    LOCAL_MASKS,
    MOT_SEQUENCES,
    RELATION_VIDEOS,
    SCENE_IMAGES,
)
from ilsvrc_core.diagnosis.convention import Aspect, Convention
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.decisions import BY_NAMES, Alternative, Basis, Decision, Topic
from ilsvrc_core.support.wording import uncapitalised, when
from ilsvrc_core.tasks.base import AnyTask
from ilsvrc_core.validation.catalogue import CATALOGUE
from ilsvrc_core.workflows.assessment import Assessment

_LONGEST_PARAMETER = 24


class _Meaning(NamedTuple):
    """The topic that an aspect belongs to, and the choice that applies without a convention."""

    topic: Topic
    usual: str = ""
    """Empty if the topic applies to only some files, whose reader then gives the decision."""


_COLUMNS = _Meaning(Topic.COLUMNS, "in the official order")
_BOX_FORMAT = _Meaning(Topic.BOX_FORMAT, "xmin ymin xmax ymax")
_ORIENTATION = _Meaning(Topic.MASK_ORIENTATION, "as the image")
_MEANINGS = {
    Aspect.ID_COLUMNS: _COLUMNS,
    Aspect.CONFIDENCE_COLUMN: _COLUMNS,
    Aspect.IMAGE: _Meaning(Topic.IMAGES, "the dataset's image ids"),
    Aspect.LABEL: _Meaning(Topic.CLASSES, "the dataset's class ids"),
    Aspect.ADDED_CORNERS: _BOX_FORMAT,
    Aspect.CORNER_ORDER: _BOX_FORMAT,
    Aspect.SHAPE: _BOX_FORMAT,
    Aspect.SCALE: _Meaning(Topic.BOX_SCALE, "pixels of the original image"),
    Aspect.LABEL_RANKING: _Meaning(Topic.RANKING),
    Aspect.MASK_SHAPE: _ORIENTATION,
}
_OF_MASKS = {Aspect.IMAGE: _ORIENTATION, Aspect.SCALE: _Meaning(Topic.MASK_SIZE)}
_OWN_MEANINGS = {
    SCENE_IMAGES: _OF_MASKS,
    LOCAL_MASKS: _OF_MASKS,
    MOT_SEQUENCES: {
        Aspect.IMAGE: _Meaning(Topic.FRAMES, "from 1"),
        Aspect.SHAPE: _Meaning(Topic.BOX_FORMAT, "left top width height"),
    },
    RELATION_VIDEOS: {
        Aspect.ID_COLUMNS: _Meaning(Topic.DURATIONS, "without the end frame"),
        Aspect.IMAGE: _Meaning(Topic.FRAMES, "from 0"),
        Aspect.LABEL: _Meaning(Topic.TRACKS, "as the keys name them"),
    },
}
"""The kinds of dataset whose conventions use an aspect for something else."""


_HEADINGS = {
    Aspect.ID_COLUMNS: "Order of the ids",
    Aspect.CONFIDENCE_COLUMN: "Place of the confidence",
    Aspect.IMAGE: "Images",
    Aspect.LABEL: "Classes",
    Aspect.ADDED_CORNERS: "Repeated conversion",
    Aspect.CORNER_ORDER: "Order of x and y",
    Aspect.SHAPE: "Corners or size",
    Aspect.SCALE: "Scale",
    Aspect.LABEL_RANKING: "Ranking",
    Aspect.MASK_SHAPE: "Shape of the mask",
}


def _meaning(aspect: Aspect, task: AnyTask) -> _Meaning:
    return _OWN_MEANINGS.get(task.kind, {}).get(aspect) or _MEANINGS[aspect]


def _conventions_of(task: AnyTask) -> Iterator[tuple[Aspect, Alternative]]:
    """Yield each convention that a user can state for the task, with its aspect."""
    for code, family in task.conventions.items():
        aspect, example = family.aspect, when(family.needs_parameter, family.usage)
        yield (
            aspect,
            Alternative(code, CATALOGUE[code].title, example, aspect.name, _HEADINGS[aspect]),
        )


def conventions_by_topic(task: AnyTask) -> Mapping[Topic, list[Alternative]]:
    """Return the conventions that a user can state for the task, for each topic that has any."""
    found: dict[Topic, list[Alternative]] = {}
    for aspect, alternative in sorted(_conventions_of(task)):
        found.setdefault(_meaning(aspect, task).topic, []).append(alternative)
    return found


def usual_decisions(task: AnyTask, predictions: PredictionColumns) -> list[Decision]:
    """Return how the predictions are read if they follow none of the task's conventions."""
    meanings = (_meaning(aspect, task) for aspect, _ in _conventions_of(task))
    found = {e.topic: Decision(e.topic, e.usual, Basis.ASSUMED) for e in meanings if e.usual}
    if task.kind in (SCENE_IMAGES, LOCAL_MASKS):
        return [*found.values(), Decision(Topic.MASK_SIZE, "as the image", Basis.FORMAT)]
    if task.kind not in (LABELLED_IMAGES, RELATION_VIDEOS):
        for column, topic in enumerate((Topic.IMAGES, Topic.CLASSES)):
            if predictions.is_mostly_words(column):
                found[topic] = Decision(topic, BY_NAMES, Basis.FORMAT)
    if predictions.instances:
        found.pop(Topic.COLUMNS, None)
        found[Topic.BOX_FORMAT] = Decision(Topic.BOX_FORMAT, "x y width height", Basis.ASSUMED)
    boxes = Topic.BOX_FORMAT, Topic.BOX_SCALE
    return [e for e in found.values() if not (predictions.has_only_masks and e.what in boxes)]


def interpretation_of(results: Assessment) -> list[Decision]:
    """Return the decisions from reading the file, revised by what its diagnosis has found."""
    task, diagnosis = results.task_definition, results.diagnosis
    decisions = {each.what: each for each in results.parsed.decisions}
    aspects: dict[Topic, set[Aspect]] = {}
    for aspect, _ in _conventions_of(task):
        aspects.setdefault(_meaning(aspect, task).topic, set()).add(aspect)

    def revised(decision: Decision) -> Decision:
        own = aspects.get(decision.what, set())
        if conventions := [each for each in diagnosis.conventions if each.aspect in own]:
            if results.converted:
                is_stated = any(each.code in diagnosis.sources for each in conventions)
                # A convention applies on top of an order that was chosen when the file was read.
                is_chosen = decision.alternatives and decision.basis is not Basis.ASSUMED
                parts = [*when(is_chosen, [decision.choice]), *map(_in_words, conventions)]
                basis = Basis.STATED if is_stated else Basis.EVIDENCE
                return decision._replace(choice="; ".join(parts), basis=basis)
            # The evidence is about the converted rows, and so does not support this reading.
            if results.conversion:
                return decision._replace(basis=Basis.STATED, option="--as-written")
            return decision._replace(basis=Basis.ASSUMED)
        if decision.basis is not Basis.ASSUMED:
            return decision
        if decision.what is Topic.SPLIT and diagnosis.evidence.agrees_with_gt:
            return decision._replace(basis=Basis.EVIDENCE)
        if own and own <= diagnosis.evidence.settled:
            return decision._replace(basis=Basis.EVIDENCE)
        # An order that the reader chooses does not carry over from the `like` file.
        if own and own <= results.like_settled and not decision.alternatives:
            return decision._replace(basis=Basis.STATED)
        return decision

    for convention in diagnosis.conventions:
        topic = _meaning(convention.aspect, task).topic
        decisions.setdefault(topic, Decision(topic, "as written", Basis.ASSUMED))
    return [revised(decisions[topic]) for topic in Topic if topic in decisions]


def _in_words(convention: Convention) -> str:
    """Return a convention's title as part of a sentence, with its parameter if that is short."""
    title, value = uncapitalised(CATALOGUE[convention.code].title), convention.value
    return title + when(0 < len(value) <= _LONGEST_PARAMETER, f" ({value})")
