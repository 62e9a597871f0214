"""A toy task, written as a maintainer would add one: which classes are in each image?

A row is an image's index, the word "has" and a class id. The score is the share of correct tags.
"""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact
from ilsvrc_core.analysis.facets import ErrorType, Facet, Outcome, outcome_facet
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    COST,
    ERROR_TYPE,
    OUTCOME,
    OutcomeTable,
    confusion_facets,
    query,
)
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, Result, annotated_size
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.drawing.shapes import Disc, Stroke
from ilsvrc_core.files.lines import joined_fields, numbers_as_text
from ilsvrc_core.formats.text_output import text_format
from ilsvrc_core.support.arrays import NONE, ratio
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.tasks.base import Metric, Task
from ilsvrc_core.tasks.benchmark import Benchmark, Fit, Recogniser
from ilsvrc_core.validation.catalogue import bad_row
from ilsvrc_core.validation.fields import FieldChecker, format_findings
from ilsvrc_core.validation.findings import RowFlagger
from ilsvrc_core.validation.parsed import ParsedPredictions

OUTCOMES = (Outcome("right", "Right", Tone.CORRECT), Outcome("wrong", "Wrong", Tone.WRONG))
ABSENT = ErrorType("absent", "Absent", "The image has no object of this class.")
DOT_COLOUR = (255, 0, 255, 255)


@dataclass(frozen=True, eq=False)
class Tags(Columns):
    label: np.ndarray
    line: np.ndarray


@dataclass(frozen=True)
class DotLayer:
    count: int

    def shapes(self, view):
        for place in range(self.count):
            yield Disc((120 + 30 * place, 120), 10, Stroke(DOT_COLOUR), DOT_COLOUR)


class TagResult(Result):
    class_score_title = "Precision"

    def __init__(self, tags, dataset):
        self.tags, self.dataset = tags, dataset
        gt = dataset.load(GT_BOXES)
        present = np.zeros((len(dataset.images), len(dataset.classes)), bool)
        present[gt.image, gt.label] = True
        self.is_right = present[tags.image, tags.label]
        self.metrics = {"precision": float(self.is_right.mean())}
        self.class_scores = self.resampled(np.ones((len(dataset.images), 1)))[1][:, 0]

    def _build_outcome_table(self):
        tags = self.tags
        facets = {
            CLASS: Facet.of_names("Class", self.dataset.classes.names, tags.label),
            OUTCOME: outcome_facet(OUTCOMES, np.where(self.is_right, 0, 1)),
        }
        return OutcomeTable("tag", tags.image, np.arange(len(tags)), facets, line=tags.line)

    def scene(self, image, min_confidence=-np.inf):
        marks = []
        for row in np.flatnonzero(self.tags.image == image).tolist():
            label, outcome = int(self.tags.label[row]), OUTCOMES[not self.is_right[row]]
            name = self.dataset.classes.names[label]
            marks.append(Mark(row, False, label, name, outcome.title, outcome.tone, ""))
        return Scene(image, annotated_size(self.dataset, image), marks, [DotLayer(len(marks))])

    def comparable_scores(self):
        return [ComparableScore("precision", "Precision", self.metrics["precision"], ".3f")]

    def gt_scores(self):
        gt = self.dataset.load(GT_BOXES)
        tagged = np.zeros((len(self.dataset.images), len(self.dataset.classes)))
        tagged[self.tags.image, self.tags.label] = 1
        return GroundTruthScores("object", gt.image, gt.label, tagged[gt.image, gt.label])

    def resampled(self, draws):
        of_class = np.arange(len(self.dataset.classes))[:, None] == self.tags.label
        weights = draws[self.tags.image]
        right, given = (of_class & self.is_right).astype(int) @ weights, of_class @ weights
        return ratio(right.sum(0), given.sum(0)), ratio(right, given)


def tag_lines(tags, dataset):
    index, class_id = dataset.images.indices[tags.image], dataset.classes.ids[tags.label]
    return joined_fields(numbers_as_text(index), numbers_as_text(class_id), by=" has ")


class Tagging(Task[Tags, Tags, TagResult]):
    parts = (GT_BOXES,)
    metrics = (Metric("precision", "Precision"),)
    finding_kinds = {"stray-tag": bad_row("Stray tag", "Use the devkit's ids.")}  # noqa: RUF012

    def read(self, predictions, dataset):
        findings, checker = format_findings(predictions), FieldChecker(predictions, dataset)
        every = np.ones(len(predictions), bool)
        tags = Tags(checker.image(0, every), checker.label(2, every), predictions.line)
        checker.report(RowFlagger(findings, predictions.line))
        return ParsedPredictions(tags.where(~checker.unreadable_rows), findings, predictions.origin)

    def validate(self, written, dataset, findings):
        image = dataset.images.positions(written.image)
        label = dataset.classes.positions(written.label)
        is_stray = (image == NONE) | (label == NONE)
        RowFlagger(findings, written.line).flag("stray-tag", is_stray, "(has|have) an unknown id.")
        return Tags(image, label, written.line).where(~is_stray)

    def locate(self, finding, written, dataset):
        return replace(finding, lines=written.line)

    def score(self, rows, dataset):
        return TagResult(rows, dataset)

    def analyse(self, result):
        names, label = result.dataset.classes.names, result.tags.label
        facets = {
            ERROR_TYPE: Facet.of_categories(
                "Error type", [ABSENT], np.where(result.is_right, NONE, 0)
            ),
            **confusion_facets(names, np.where(result.is_right, label, len(names)), label),
        }
        gains = 1 - result.metrics["precision"], 1 - result.class_scores
        impact = ErrorImpact(ABSENT, query(error_type=0), *gains)
        outcome_table = result.outcome_table.extended(facets, {COST: 1.0 - result.is_right})
        return Analysis(outcome_table, [impact], "Precision gain", "+.3f")

    def output_formats(self, written, dataset):
        return [text_format("tags", "the tag format", tag_lines)]


def fit(predictions, dataset_root):
    is_tags = predictions.usual_width == 3 and predictions.is_mostly_words(1)
    return Fit.LIKELY if is_tags else Fit.IMPOSSIBLE


RECOGNISER = Recogniser(fit)
TAGGING = Benchmark(
    "tags", "Tagging", DETECTION_IMAGES, f"{__name__}:Tagging", f"{__name__}:RECOGNISER", "tags"
)
