"""The result that programs get: an evaluation that can also list, draw, report and show."""

import math
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ilsvrc_core.analysis.insights.insight import Insight
from ilsvrc_core.formats.opening import AnyPath
from ilsvrc_core.library.options import Evaluated, Inputs
from ilsvrc_core.library.rows import Rows
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import finite_or_none
from ilsvrc_core.workflows.evaluate import evaluate

if TYPE_CHECKING:
    from subprocess import Popen

    from PIL.Image import Image

# Most methods import what they need, since a script that only scores should start quickly.


class Evaluation(Evaluated):
    """The verdict on a run, its scores, and where it fails. Analyses are computed on first use.

    Example:
        >>> evaluation = evaluate(demo / "coco", demo / "submissions/coco-box.json")
        >>> evaluation.task, evaluation.protocol, evaluation.ready
        ('coco-box', 'coco', True)
        >>> gains = [insight.gain for insight in evaluation.insights]
    """

    @classmethod
    def of(cls, inputs: Inputs) -> "Evaluation":
        """Evaluate one run. Programs call `evaluate` instead."""
        given = [each for each in (inputs.dataset, inputs.predictions) if each is not None]
        plain = evaluate(*given, **inputs.options)
        return cls(**{e.name: getattr(plain, e.name) for e in fields(plain)}, inputs=inputs)

    def failures(
        self,
        insight: Insight | None = None,
        *,
        cause: str | None = None,
        outcome: str | None = None,
        label: str | int | None = None,
        where: Mapping[str, object] | None = None,
        min_confidence: float = -math.inf,
        sort: str = "cost",
    ) -> Rows:
        """Return the rows of `ilsvrc failures --csv`: a false positive, miss or wrong image each.

        Args:
            insight: One of `insights`, to get exactly its examples.
            cause: An error type's key, such as "poor-box".
            outcome: An outcome such as "missed", or several with commas. The default is failures.
            label: A class's name or id.
            where: Values of other columns, such as {"size": "small"}.
            min_confidence: Leave out the predictions below this.
            sort: "cost", "confidence" or "iou". The highest comes first.

        Example:
            >>> evaluation = evaluate(demo / "coco", demo / "submissions/coco-box.json")
            >>> set(evaluation.failures(outcome="missed")["outcome"])
            {'missed'}
        """
        from ilsvrc_core.exports.selection import item_columns
        from ilsvrc_core.workflows.failure_filter import FailureFilter

        terms = [f"{facet}={value}" for facet, value in (where or {}).items()]
        name = None if label is None else str(label)
        chosen = FailureFilter(cause, name, outcome, terms, min_confidence, sort)
        chosen.measure_images(self)
        if insight is None:
            outcome_table = chosen.analysis(self).outcome_table
            items = chosen.sorted(outcome_table, outcome_table.select(chosen.query(self)))
        elif isinstance(insight, Insight) and chosen == FailureFilter(where=[]):
            outcome_table, items = insight.examples()
        else:
            raise InspectorError("Give either one of `insights`, or keywords.")
        columns = item_columns(self.result, outcome_table, items)(slice(None))
        return Rows({name: each.as_array() for name, each in columns.items()})

    def class_table(self) -> Rows:
        """Return each class's id, name, score and counts of outcomes, at any confidence.

        Example:
            >>> table = evaluate(["cat", "dog", "dog"], ["cat", "dog", "cat"]).class_table()
            >>> table[1]["name"], table[1]["score"]
            ('dog', 0.5)
        """
        from ilsvrc_core.analysis.score_tables import score_tables

        self.require_score()
        return Rows._of_table(score_tables(self.result, self.result.outcome_table)[0])

    @property
    def extra_metrics(self) -> dict[str, float | None]:
        """The metrics of `ilsvrc score --extra` by key. None means that one is not defined.

        Example:
            >>> evaluate([0, 0, 0, 1], [0, 0, 0, 0]).extra_metrics["balanced_accuracy"]
            0.5
        """
        values = (each for extra in self.unofficial_metrics for each in extra.metric_values)
        return {each.key: finite_or_none(each.value) for each in values}

    def threshold(
        self,
        *,
        precision: float | None = None,
        recall: float | None = None,
        at: float | None = None,
    ) -> dict[str, Any]:
        """Choose a confidence threshold as `ilsvrc threshold` does, by default for the best F1.

        Give one of `precision` and `recall` to reach at least that, or `at` for a threshold's own
        metrics. The result has the keys of `threshold` in JSON, and `classes` is a table.

        Example:
            >>> evaluation = evaluate(demo / "coco", demo / "submissions/coco-box.json")
            >>> evaluation.threshold(precision=0.9)["precision"] >= 0.9
            True
        """
        from ilsvrc_core.analysis.thresholds import Goal

        if sum(each is not None for each in (precision, recall, at)) > 1:
            raise InspectorError("Give only one of precision, recall and at.")
        thresholds, goal = self.require_thresholds(), Goal(precision, recall)
        point = goal.point_of(thresholds.overall) if at is None else thresholds.overall.at(at)
        if point is None:
            raise InspectorError(f"No threshold gives {goal.title} over all classes.")
        classes = Rows._of_table(thresholds.class_table(point.confidence, goal))
        return {**(thresholds.point_json(point) or {}), "classes": classes}

    def draw(
        self, image: str | int, *, min_confidence: float | None = None, size: int = 800
    ) -> "Image":
        """Return a Pillow image with the predictions and the ground truth drawn on it.

        Args:
            image: The `image` or the `index` of a row of `failures`.
            min_confidence: The threshold for predictions. The default has the best F1.
            size: The length of the longer side, in pixels.

        Example:
            >>> evaluation = evaluate(demo / "coco", demo / "submissions/coco-box.json")
            >>> max(evaluation.draw(evaluation.failures()[0]["image"], size=400).size)
            400
        """
        from ilsvrc_core.exports.overlays import draw_overlay

        images = self.dataset.images
        if isinstance(image, int | np.integer):
            position = int(images.positions(np.array([image]))[0])
        else:
            position = images.position_of_key.get(str(image), images.position_of(str(image)))
        if position == NONE:
            raise InspectorError(f"No image has the name or index {image!r}.")
        self.require_drawable()
        threshold = self.opening_confidence if min_confidence is None else min_confidence
        return draw_overlay(self.result, position, NONE, size, threshold).image_data

    def require_drawable(self) -> None:
        """Raise InspectorError if only counts are left of the predictions."""
        from ilsvrc_core.predictions.masks import ONLY_COUNTS

        if not self.result.can_be_drawn:
            raise InspectorError(ONLY_COUNTS)

    def report(self, path: AnyPath, *, force: bool = False) -> Path:
        """Write the HTML report, and return its path. `force` replaces an existing file.

        Example:
            >>> evaluate([0, 1, 1], [0, 1, 0]).report(folder / "report.html").exists()
            True
        """
        from ilsvrc_core.library.reporting import write_report

        return write_report({self.path: self}, Path(path), force=force)

    def show(self) -> "Popen[bytes]":
        """Open the window on this run, and return its process without waiting for it.

        What is in memory is first written to a temporary folder, which goes with the window.

        Example:
            >>> window = evaluate([0, 1, 1], [0, 1, 0]).show()
            >>> window.terminate()
        """
        from ilsvrc_core.library.showing import show

        self.require_drawable()
        return show({self.path.stem: self})

    def _repr_html_(self) -> str:
        """Return what Jupyter shows."""
        from ilsvrc_core.library.reporting import overview_html

        return overview_html(self)
