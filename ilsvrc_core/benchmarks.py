"""The benchmarks that `--task` offers. Each joins a dataset kind, task, format and protocol."""

from ilsvrc_core.datasets import kinds
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.benchmark import Benchmark

BENCHMARKS = [
    Benchmark(
        "cls",
        "Classification",
        kinds.LABELLED_IMAGES,
        task=".tasks.classification.task:Classification",
        recogniser=".tasks.classification.recognition:LABELS",
        protocol="top-k",
    ),
    Benchmark(
        "loc",
        "Localization",
        kinds.LABELLED_IMAGES,
        task=".tasks.classification.task:Localization",
        recogniser=".tasks.classification.recognition:LABELS_WITH_BOXES",
        protocol="ilsvrc",
    ),
    Benchmark(
        "det",
        "Detection",
        kinds.DETECTION_IMAGES,
        task=".tasks.detection.task:Detection",
        recogniser=".tasks.detection.recognition:IMAGE_BOXES",
        format=".formats.ilsvrc.boxes:DETECTIONS",
        protocol="ilsvrc",
        won_by_classes=True,
    ),
    Benchmark(
        "vid",
        "Video detection",
        kinds.VIDEO_FRAMES,
        task=".tasks.detection.task:Detection",
        recogniser=".tasks.detection.recognition:VIDEO_BOXES",
        format=".formats.ilsvrc.boxes:VIDEO_DETECTIONS",
        protocol="ilsvrc",
        won_by_classes=True,
    ),
    Benchmark(
        "track",
        "Tracking",
        kinds.VIDEO_FRAMES,
        task=".tasks.tracking.task:Tracking",
        recogniser=".tasks.detection.recognition:TRACKED_BOXES",
        format=".formats.ilsvrc.boxes:TRACKS",
        protocol="ilsvrc",
    ),
    Benchmark(
        "track",
        "Tracking",
        kinds.MOT_SEQUENCES,
        task=".tasks.tracking.mot.task:MultiObjectTracking",
        recogniser=".tasks.tracking.mot.recognition:TRACKER_FILES",
        protocol="mot17",
    ),
    Benchmark(
        "parsing",
        "Semantic segmentation",
        kinds.LOCAL_MASKS,
        task=".tasks.segmentation.task:SemanticSegmentation",
        recogniser=".tasks.segmentation.recognition:MASKS",
        protocol="miou",
    ),
    Benchmark(
        "parsing",
        "Scene parsing",
        kinds.SCENE_IMAGES,
        task=".tasks.segmentation.task:SceneParsing",
        recogniser=".tasks.segmentation.recognition:MASKS",
        protocol="ade20k",
    ),
    Benchmark(
        "coco-box",
        "COCO boxes",
        kinds.COCO_IMAGES,
        task=".tasks.detection.task:Detection",
        recogniser=".tasks.detection.recognition:COCO_BOXES",
        format=".formats.coco.results:BOXES",
        protocol="coco",
    ),
    Benchmark(
        "coco-mask",
        "COCO masks",
        kinds.COCO_IMAGES,
        task=".tasks.detection.task:InstanceSegmentation",
        recogniser=".tasks.detection.recognition:COCO_MASKS",
        format=".formats.coco.results:MASKS",
        protocol="coco",
    ),
    Benchmark(
        "relation",
        "Video relations",
        kinds.RELATION_VIDEOS,
        task=".tasks.relations.task:VideoRelations",
        recogniser=".tasks.relations.recognition:RELATIONS",
        protocol="vidvrd",
    ),
    Benchmark(
        "det",
        "Detection",
        kinds.LOCAL_BOXES,
        task=".tasks.detection.task:Detection",
        recogniser=".tasks.detection.recognition:LOCAL_BOXES_FIT",
        format=".formats.local_boxes.predictions:BOXES",
        protocol="coco",
        other_name="coco-box",
    ),
    Benchmark(
        "coco-mask",
        "Instance segmentation",
        kinds.LOCAL_BOXES,
        task=".tasks.detection.task:InstanceSegmentation",
        recogniser=".tasks.detection.recognition:LOCAL_MASKS_FIT",
        format=".formats.local_boxes.predictions:MASKS",
        protocol="coco",
    ),
]
"""A name may stand for several benchmarks, if their kinds of dataset never occur together."""


def task_titles() -> dict[str, str]:
    """Return the title of each name that `--task` takes."""
    return {each.name: benchmark_named(each.name).title for each in BENCHMARKS}


def benchmark_named(name: str, dataset_root: DatasetRoot | None = None) -> Benchmark:
    """Return the benchmark that `--task` calls `name` on a dataset, or raise InspectorError."""
    named = [each for each in BENCHMARKS if name in (each.name, each.other_name)]
    if not named:
        names = listed(list(task_titles()), "or", len(BENCHMARKS))
        raise InspectorError(f"There is no task called {name!r}. Choose {names}.")
    return next((e for e in named if dataset_root and dataset_root.splits(e.kind)), named[0])
