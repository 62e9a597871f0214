"""Choosing the ground truth that a tracker's files are for, and the length of its sequences."""

from dataclasses import replace

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.root import DatasetRoot, Version
from ilsvrc_core.files.mot_rows import FRAME
from ilsvrc_core.formats.mot.dataset import MotDataset
from ilsvrc_core.formats.mot.reading import read_tracker_files
from ilsvrc_core.formats.mot.rows import WrittenTracks
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.decisions import Basis
from ilsvrc_core.support.errors import AmbiguousError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.tracking.mot.checks import stops_early
from ilsvrc_core.tasks.tracking.mot.evidence import (
    FRAMES_FROM_ZERO,
    best_fitting,
    infer_mot_conventions,
)


def as_mot(dataset: Dataset) -> MotDataset:
    """Return the same dataset with its own type."""
    assert isinstance(dataset, MotDataset)
    return dataset


def count_files_for(dataset: Dataset, predictions: PredictionColumns) -> int:
    """Count the tracker's files that are named for a sequence of this split."""
    return sum(name in predictions.task_content.files for name in as_mot(dataset).sequence_names)


def narrowed_to_run(root: DatasetRoot, predictions: PredictionColumns) -> tuple[DatasetRoot, Basis]:
    """Keep the ground truth that the tracks cover and fit, or raise AmbiguousError."""
    basis = Basis.FORMAT
    if len(root.versions) > 1:
        root, basis = root.with_version(_version_of(root, predictions)), Basis.EVIDENCE
    datasets = [_with_late_frames(as_mot(each), predictions) for each in root.datasets]
    return replace(root, datasets=datasets), basis


def _version_of(root: DatasetRoot, predictions: PredictionColumns) -> Version:
    first = max((e.dataset for e in root.versions), key=lambda e: count_files_for(e, predictions))
    versions = {each.dataset: each for each in root.versions if each.dataset.split == first.split}
    if len(versions) == 1:
        return versions[first]
    written = read_tracker_files(predictions, as_mot(first)).written
    fitting = best_fitting(written, list(versions))
    if len(fitting) == 1:
        return versions[fitting[0]]
    # A run on the first half fits the whole too, so only where it ends tells them apart.
    covered = [each for each in fitting if not stops_early(written, as_mot(each))]
    if len(covered) == 1 and not _overruns(written, covered[0]):
        return versions[covered[0]]
    names = tuple(versions[each].name for each in fitting)
    reason = f"The tracks' frames and boxes do not show whether they are for {listed(names, 'or')}."
    raise AmbiguousError(reason, "truth", names)


def _overruns(written: WrittenTracks, dataset: Dataset) -> bool:
    assert dataset.images.videos is not None
    return bool((written.image > dataset.images.videos.lengths[written.video]).any())


def _with_late_frames(dataset: MotDataset, predictions: PredictionColumns) -> MotDataset:
    """Extend each sequence of unknown length to its last row, which is then a false positive."""
    files, last = predictions.task_content.files, {}
    for name in filter(files.__contains__, dataset.sequence_names if dataset.has_public_gt else []):
        if len(late := dataset.frames_past_the_end(name, files[name].values[:, FRAME])):
            last[name] = int(late.max())
    if not last:
        return dataset
    # Frames that count from 0 need one more.
    longer = dataset.extended_to({name: frame + 1 for name, frame in last.items()})
    evidence = infer_mot_conventions(read_tracker_files(predictions, longer).written, longer)
    return longer if FRAMES_FROM_ZERO in evidence.conventions else dataset.extended_to(last)
