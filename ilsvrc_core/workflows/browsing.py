"""Chooses the ground truth to browse while a dataset is open without predictions."""

from contextlib import suppress

from ilsvrc_core.analysis.result import Result
from ilsvrc_core.benchmarks import benchmark_named
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.browsing import ground_truth_alone
from ilsvrc_core.workflows.versions import with_named_version, with_split


def ground_truth_of(
    dataset_root: DatasetRoot,
    task: str | None = None,
    split: str | None = None,
    truth: str | None = None,
) -> Result | None:
    """Return the ground truth of the split that has most image files, or None if there is none.

    The keywords of `evaluate` limit the choice.
    """
    report("Reading the ground truth")
    kind = benchmark_named(task, dataset_root).kind if task else None
    root = dataset_root.of_kind(kind) if kind else dataset_root
    root = with_named_version(root, truth) if truth else root
    root = with_split(root, split) if split else root
    with suppress(InspectorError):
        splits = [e for e in root.datasets if e.has_public_gt and kind in (None, e.kind)]
        for dataset in sorted(splits, key=lambda each: -each.image_files.present.sum()):
            if found := ground_truth_alone(dataset):
                return found
    return None
