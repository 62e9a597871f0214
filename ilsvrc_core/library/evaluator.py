"""The `Evaluator`, which scores a model batch by batch."""

import copy
from typing import Any, Self, Unpack

import numpy as np

from ilsvrc_core.library.evaluation import Evaluation
from ilsvrc_core.library.memory.batches import Batches
from ilsvrc_core.library.memory.kind import AsGiven
from ilsvrc_core.library.options import Inputs, Options, check_keywords
from ilsvrc_core.predictions.companions import Names
from ilsvrc_core.support.errors import InspectorError


class Evaluator:
    """Collects batches of labels, boxes or masks, and keeps only what scoring needs of them.

    It takes the keywords of `evaluate`, such as `classes`, `ignore` and `protocol`. It can be
    pickled, so that those of several processes can be merged.

    Example:
        >>> evaluator = Evaluator(classes=["cat", "dog"])
        >>> evaluator.update([0, 1], [0, 1])
        >>> evaluator.update([1, 1], [0, 1])
        >>> evaluator.compute().metrics["top1_error"]
        0.25
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        check_keywords(options)
        if options.get("names") is not None:
            raise InspectorError("Give the names of each batch's images to `update`.")
        self._options = options
        self._batches: Batches | None = None

    def __len__(self) -> int:
        """Return the number of images so far."""
        return len(self._batches.names) if self._batches else 0

    def update(self, predictions: Any, ground_truth: Any, names: Names | None = None) -> None:
        """Add a batch, in the order of torchmetrics. `names` are its images' names or paths.

        Example:
            >>> evaluator, box = Evaluator(), [[10, 10, 50, 40]]
            >>> predicted = {"boxes": box, "scores": [0.9], "labels": [1]}
            >>> evaluator.update([predicted], [{"boxes": box, "labels": [1]}])
            >>> len(evaluator)
            1
        """
        sides = predictions, ground_truth
        # The last batch of one of several processes may be empty.
        if all(hasattr(e, "__len__") and getattr(e, "ndim", 1) and not len(e) for e in sides):
            return
        batch = Batches.of(ground_truth, [predictions], names, self._options.get("task"))
        if isinstance(batch.runs[0], AsGiven):
            raise InspectorError(
                f"For {batch.kind.noun}, `update` needs arrays or a list with one item for each "
                "image. Pass files, tables and COCO's formats to `evaluate`."
            )
        batch.gt[0], batch.runs[0][0] = batch.kind.reduced(batch.gt[0], batch.runs[0][0])
        self._add(batch)

    def _add(self, batches: Batches) -> None:
        if self._batches is None:
            self._batches = Batches(copy.copy(batches.kind), [[]])
        self._batches.extend(batches)

    def merge(self, *others: "Evaluator") -> Self:
        """Add the batches of other evaluators, which stay as they are, and return this one.

        Example:
            >>> first, second = Evaluator(), Evaluator()
            >>> first.update([0, 1], [0, 1])
            >>> second.update([1], [0])
            >>> len(first.merge(second))
            3
        """
        for other in others:
            if not isinstance(other, Evaluator) or other is self:
                raise InspectorError("`merge` takes other Evaluators.")
            for key in self._options.keys() & other._options.keys() - {"progress", "data"}:
                own, theirs = (dict(each._options)[key] for each in (self, other))
                if not np.array_equal(np.array(own, object), np.array(theirs, object)):
                    raise InspectorError(f"Evaluators that differ in {key} cannot be merged.")
            self._options = other._options | self._options
            if other._batches:
                self._add(other._batches)
        return self

    def reset(self) -> None:
        """Forget all batches, as at the start of an epoch.

        Example:
            >>> evaluator = Evaluator()
            >>> evaluator.update([0], [0])
            >>> evaluator.reset()
            >>> len(evaluator)
            0
        """
        self._batches = None

    def compute(self) -> Evaluation:
        """Return the evaluation of all batches so far. More can be added afterwards.

        Example:
            >>> evaluator = Evaluator()
            >>> evaluator.update([[[0, 1], [1, 1]]], [[[0, 1], [0, 1]]])
            >>> evaluator.compute().metrics["pixel_accuracy"]
            0.75
        """
        if self._batches is None:
            raise InspectorError("There is nothing to score. Call `update` first.")
        dataset_root, (predictions,), options = self._batches.opened(self._options)
        return Evaluation.of(Inputs(dataset_root, predictions, options, self._batches.kind))
