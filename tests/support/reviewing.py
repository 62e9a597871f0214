"""Makes corrections as a reviewer does, and looks at what an export did to files."""

from ilsvrc_core.workflows.corrections import Corrected
from ilsvrc_core.workflows.review import Notebook, Subject
from ilsvrc_core.workflows.reviewing import Review


def save(evaluation, edits):
    review = Review(evaluation, Notebook().notes(evaluation.dataset))
    Notebook().save(*(review.own(subject).edited(**fields) for subject, fields in edits.items()))


def gt_marks(evaluation, count):
    """Return the scene and the first ground-truth mark of some images."""
    scenes = map(evaluation.result.scene, range(len(evaluation.dataset.images)))
    found = ((e, mark) for e in scenes for mark in [m for m in e.marks if m.is_gt][:1])
    return [each for each, _ in zip(found, range(count), strict=False)]


def correct_labels(evaluation, count=5):
    """Give some images the next class, and return their positions."""
    review, classes = Review(evaluation, []), len(evaluation.dataset.classes)
    chosen = gt_marks(evaluation, count)
    for scene, mark in chosen:
        save(evaluation, review.accept(scene, mark.mark_id, (mark.label + 1) % classes))
    return [scene.image for scene, _ in chosen]


def correct_boxes(evaluation):
    """Relabel, redraw, remove and add a box in an image each, and return those images."""
    review, dataset = Review(evaluation, []), evaluation.dataset
    chosen = gt_marks(evaluation, 4)
    subjects = [Subject.of(dataset, scene.image, mark) for scene, mark in chosen]
    (scene, mark), (_, moved), *_ = chosen
    left, top, right, bottom = moved.box
    edits = review.accept(scene, mark.mark_id, (mark.label + 1) % len(dataset.classes))
    edits |= review.redraw_box(subjects[1], (left + 1.25, top + 2, (left + right) / 2 + 3, bottom))
    edits |= review.remove_box(subjects[2])
    edits |= review.add_box(subjects[3], mark.label, (3.0, 4.0, 40.5, 60.0))
    save(evaluation, edits)
    return [scene.image for scene, _ in chosen]


def corrected_metrics(evaluation):
    corrected = Corrected.of(evaluation, Notebook().notes(evaluation.dataset))
    return corrected and corrected.metrics


def contents(folder):
    return {
        e.relative_to(folder).as_posix(): e.read_bytes()
        for e in folder.rglob("*")
        if e.is_file() and e.name[0] != "."
    }


def differing(first, second):
    """Return the paths of the files that two folders do not share byte for byte."""
    first, second = contents(first), contents(second)
    return sorted(name for name in first | second if first.get(name) != second.get(name))
