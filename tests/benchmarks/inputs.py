"""Generated predictions for the real validation ground truth."""

import io
import itertools
import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from PIL import Image

from ilsvrc_core import open_devkit
from ilsvrc_core.datasets.classes import imagenet
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES
from tests.support import kits

DATA = Path(__file__).resolve().parents[3] / "shared/data"
DEVKIT = DATA / "ILSVRC"
TRACK_DEVKIT = DATA / "vid-tracks.tar.gz"
SEED_OFFSET = int(os.environ.get("SEED", "0"))
"""Is added to every seed, to measure on inputs that nothing was tuned on."""


def dataset(kind=DETECTION_IMAGES):
    return open_devkit(DEVKIT).with_gt(kind)


def detections(count, seed=0, val=None):
    """Return columns of detections in image order. A fifth lie near ground-truth boxes."""
    random, val = np.random.default_rng(SEED_OFFSET + seed), val or dataset()
    gt, near = val.load(GT_BOXES), count // 5
    source = random.integers(len(gt), size=near)
    spread = random.uniform(0.01, 0.3, (near, 1))
    sides = np.column_stack([gt.boxes.width, gt.boxes.height] * 2)[source]
    close = np.column_stack(gt.boxes)[source] + random.normal(size=(near, 4)) * spread * sides
    corners = random.uniform(0, 300, (count - near, 2))
    boxes = np.vstack(
        [close, np.hstack([corners, corners + random.uniform(5, 200, corners.shape)])]
    )
    boxes = np.sort(np.maximum(boxes, 0).reshape(-1, 2, 2), axis=1).reshape(-1, 4).round(2)
    image = np.append(gt.image[source], random.integers(len(val.images), size=count - near))
    label = np.append(gt.label[source], random.integers(len(val.classes), size=count - near))
    confidence = np.append(
        random.random(near) * (1 - 3 * spread[:, 0]), random.random(count - near) ** 4 * 0.5
    )
    order = np.argsort(image, kind="stable")
    return [image[order] + 1, label[order] + 1, confidence[order].round(6), *boxes[order].T]


def tracks(count, seed=0):
    """Return columns of many copies of a real tracker's output. Four in five are moved far off."""
    random = np.random.default_rng(SEED_OFFSET + seed)
    frame, label, track, confidence, *corners = np.loadtxt(DATA / "submissions/track-model.txt").T
    track, copies = track.astype(int), []
    for copy in range(count // len(frame) + 1):
        is_near = copy % 5 == 0
        shift = random.normal(size=(2, track.max() + 1)) * (8 if is_near else 150) * bool(copy)
        boxes = corners + shift[[0, 1, 0, 1]][:, track] + random.normal(size=(4, len(frame))) * 3
        boxes = np.sort(np.maximum(boxes, 0).reshape(2, 2, -1), axis=0).reshape(4, -1).round(1)
        own_label = label if is_near else (label + copy) % 30 + 1
        confidence_scale = random.random(track.max() + 1)[track] * (1 if is_near else 0.4)
        own_track = track + copy * (track.max() + 1)
        copies.append(
            [frame, own_label, own_track, (confidence * confidence_scale).round(6), *boxes]
        )
    columns = np.hstack(copies)
    columns = columns[:, np.argsort(columns[0], kind="stable")]
    return [*columns[:3].astype(int), *columns[3:]]


def write_kaggle(folder, count=500_000, seed=0):
    """Write Kaggle's real ground truth, repeated to `count` images, and five predictions each."""
    random, root = np.random.default_rng(SEED_OFFSET + seed), folder / "kaggle"
    root.mkdir(exist_ok=True)
    shutil.copy(DATA / "kaggle/LOC_synset_mapping.txt", root)
    wnids = [line[:9] for line in (root / "LOC_synset_mapping.txt").read_text().splitlines()]
    label_of = {wnid: label for label, wnid in enumerate(wnids, 1)}
    header, *real = (DATA / "kaggle/LOC_val_solution.csv").read_text().splitlines()
    solutions = [real[number % len(real)].partition(",")[2] for number in range(count)]
    predicted = random.integers(1, 1001, (count, 5, 5))
    predicted[:, :, 1:] = np.sort(random.integers(0, 300, (count, 5, 4)))
    right = np.flatnonzero(random.random(count) < 0.85)
    gt_objects = np.array(
        [[label_of[each[:9]], *map(int, each.split()[1:5])] for each in solutions]
    )
    gt_objects[:, 1:] = np.maximum(gt_objects[:, 1:] + random.normal(size=(count, 4)) * 9, 0)
    predicted[right, random.geometric(0.7, len(right)).clip(max=5) - 1] = gt_objects[right]

    def write(path, texts):
        lines = (f"ILSVRC2012_val_{number:08d},{text}\n" for number, text in enumerate(texts, 1))
        path.write_text(f"{header}\n{''.join(lines)}")
        return path

    write(root / "LOC_val_solution.csv", solutions)
    rows = predicted.reshape(count, -1).tolist()
    return root, write(folder / "loc.csv", (" ".join(map(str, row)) for row in rows))


def write_caffe(folder, count, seed=0):
    """Write an ImageNet dataset as Caffe's two lists, and five predicted labels for each image."""
    random, root = np.random.default_rng(SEED_OFFSET + seed), folder / "caffe"
    names = [f"val/image_{number:07d}.jpg" for number in range(count)]
    ranked_labels = (random.integers(1000, size=(count, 1)) + np.arange(5) * 7) % 1000
    rank = random.geometric(0.7, count).clip(max=6) - 1
    gt_labels = (ranked_labels[:, 0] + rank * 7) % 1000
    kits.put(root / "synsets.txt", sorted(imagenet().keys))
    kits.put(root / "val.txt", map("{} {}".format, names, gt_labels))
    return root, kits.put(
        folder / "cls.csv", map("{},{},{},{},{},{}".format, names, *ranked_labels.T)
    )


def write_rows(path, *parts):
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    with path.open("wb") as file:
        for columns in parts:
            names = list(map(str, range(len(columns))))
            pyarrow.csv.write_csv(
                pa.table(list(map(np.ascontiguousarray, columns)), names), file, options
            )
    return path


def write_segmentation_masks(folder, count, height=1):
    """Write real ground-truth masks, `height` times as tall, and a zip of shifted copies."""
    real = sorted((DATA / "ADEChallengeData2016/annotations/validation").iterdir())
    gt_masks = [np.asarray(Image.open(path)).repeat(height, axis=0) for path in real[:30]]
    root = kits.write_parsing_kit(folder / f"scenes{height}", {})
    (root / "annotations/validation").mkdir(parents=True, exist_ok=True)

    def png(mask):
        Image.fromarray(mask).save(content := io.BytesIO(), "PNG")
        return content.getvalue()

    pairs = [(png(each), png(np.roll(each, 5, axis=1))) for each in gt_masks]
    with zipfile.ZipFile(predictions := folder / f"masks{height}.zip", "w") as archive:
        for number, (gt_png, shifted) in zip(range(count), itertools.cycle(pairs)):
            (root / f"annotations/validation/scene_{number}.png").write_bytes(gt_png)
            archive.writestr(f"scene_{number}.png", shifted)
    return root, predictions


def write_coco(folder, columns):
    """Write the validation ground truth and the given detections as COCO JSON."""
    val = dataset()
    gt = val.load(GT_BOXES)

    def sized(xmin, ymin, xmax, ymax):
        return np.column_stack([xmin, ymin, xmax - xmin + 1, ymax - ymin + 1]).round(2).tolist()

    annotations = [
        {
            "id": n,
            "image_id": image + 1,
            "category_id": label + 1,
            "bbox": box,
            "area": box[2] * box[3],
            "iscrowd": 0,
        }
        for n, (image, label, box) in enumerate(
            zip(gt.image.tolist(), gt.label.tolist(), sized(*gt.boxes), strict=True), 1
        )
    ]
    images = [{"id": index, "width": 500, "height": 500} for index in val.images.indices.tolist()]
    categories = [{"id": n, "name": name} for n, name in enumerate(val.classes.names, 1)]
    (folder / "gt.json").write_text(
        json.dumps(
            {"info": {}, "images": images, "categories": categories, "annotations": annotations}
        )
    )
    rows = zip(*(each.tolist() for each in columns[:3]), sized(*columns[3:]), strict=True)
    results = [{"image_id": i, "category_id": c, "bbox": box, "score": s} for i, c, s, box in rows]
    (folder / "results.json").write_text(json.dumps(results))
    return folder / "gt.json", folder / "results.json"


def write_instance_masks(folder, image_count=5000, per_image=100, seed=0):
    """Write COCO's real polygons on repeated images, and predicted masks, 80% near an object."""
    from pycocotools import mask

    random = np.random.default_rng(SEED_OFFSET + seed)
    real = json.loads((DATA / "coco/tiny-val2017/annotations/instances_val2017.json").read_text())
    class_ids = [each["id"] for each in real["categories"]]
    objects_of = {each["id"]: [] for each in real["images"]}
    for each in real["annotations"]:
        objects_of[each["image_id"]].append(each)
    outlines = [each for each in real["annotations"] if not each["iscrowd"]]
    images, annotations, results = [], [], []
    for number in range(1, image_count + 1):
        source = real["images"][number % len(real["images"])]
        images.append(source | {"id": number, "file_name": f"{number:012d}.jpg"})
        own = objects_of[source["id"]]
        for each in own:
            annotations.append(each | {"id": len(annotations) + 1, "image_id": number})
        own = [each for each in own if not each["iscrowd"]]
        for _ in range(per_image):
            is_near = bool(own) and random.random() < 0.8
            pool = own if is_near else outlines
            model = pool[random.integers(len(pool))]
            slip = random.uniform(0.01, 0.3)
            points = np.reshape(model["segmentation"][0], (-1, 2))
            points = points + random.normal(size=2) * slip * model["bbox"][2:]
            (drawn,) = mask.frPyObjects([points.ravel()], source["height"], source["width"])
            is_named = is_near and random.random() < 0.7
            results.append(
                {
                    "image_id": number,
                    "category_id": model["category_id"]
                    if is_named
                    else int(random.choice(class_ids)),
                    "bbox": mask.toBbox(drawn).tolist(),
                    "score": random.random() * (1 - 3 * slip if is_named else 0.2),
                    "segmentation": drawn | {"counts": drawn["counts"].decode()},
                }
            )
    gt, predictions = folder / "instances.json", folder / "masks.json"
    gt.write_text(json.dumps(real | {"images": images, "annotations": annotations}))
    predictions.write_text(json.dumps(results))
    return gt, predictions


def write_relations(folder, size=10**9, decimals=0, seed=0):
    """Write the real VidVRD videos, repeated to 200, and `size` bytes of predicted relations."""
    random, root = np.random.default_rng(SEED_OFFSET + seed), folder / "vidvrd/test"
    root.mkdir(parents=True, exist_ok=True)
    real = [
        json.loads(e.read_text()) for e in sorted((DATA / "vidvrd/vidvrd-dataset/test").iterdir())
    ]
    predicates = sorted(
        {each["predicate"] for video in real for each in video["relation_instances"]}
    )
    with (predictions := folder / "relations.json").open("w") as file:
        file.write('{"version": "VERSION 1.0", "results": {')
        for number in range(200):
            name, video = f"video_{number:03d}", real[number % len(real)]
            (root / f"{name}.json").write_text(json.dumps(video | {"video_id": name}))
            kinds = {each["tid"]: each["category"] for each in video["subject/objects"]}
            pairs = []
            for relation in video["relation_instances"][:40]:
                frames = video["trajectories"][relation["begin_fid"] : relation["end_fid"]]
                tids, tracks = (relation["subject_tid"], relation["object_tid"]), []
                for tid in tids:
                    boxes = [
                        list(e["bbox"].values())
                        for frame in frames
                        for e in frame
                        if e["tid"] == tid
                    ]
                    boxes = (boxes + random.normal(size=(len(boxes), 4)) * 12).round(decimals)
                    tracks.append(json.dumps((boxes if decimals else boxes.astype(int)).tolist()))
                pairs.append((relation, [kinds[tid] for tid in tids], tracks))
            file.write(f'{", " * bool(number)}"{name}": [')
            for count in itertools.count():
                if file.tell() > size * (number + 1) / 200:
                    break
                relation, (subject, object_), tracks = pairs[count % len(pairs)]
                predicate = (
                    relation["predicate"]
                    if random.random() < 0.1
                    else str(random.choice(predicates))
                )
                head = {"triplet": [subject, predicate, object_], "score": random.random()}
                head = json.dumps(
                    head | {"duration": [relation["begin_fid"], relation["end_fid"]]}
                )[:-1]
                file.write(
                    f"{', ' * bool(count)}{head}, "
                    f'"sub_traj": {tracks[0]}, "obj_traj": {tracks[1]}}}'
                )
            file.write("]")
        file.write("}}")
    return root.parent, predictions


def write_label_table(folder, count, seed=0):
    """Write a table of 100 classes, and a Parquet file with each image's label and probability."""
    random = np.random.default_rng(SEED_OFFSET + seed)
    images = [f"photo_{number:07d}.jpg" for number in range(count)]
    label = random.integers(100, size=count)
    predicted = np.where(random.random(count) < 0.8, label, random.integers(100, size=count))
    names = np.array([f"kind_{number}" for number in range(100)])
    pyarrow.csv.write_csv(pa.table({"image": images, "label": names[label]}), folder / "labels.csv")
    run = {"image": images, "prediction": names[predicted], "confidence": random.random(count)}
    pyarrow.parquet.write_table(pa.table(run), folder / "run.parquet")
    return folder / "labels.csv", folder / "run.parquet"


def write_mask_folders(folder, count):
    """Write Cityscapes' real masks and predictions, repeated to `count` images."""
    root, run = folder / "cityscapes", folder / "cityscapes-run"
    real = DATA / "segmentation"
    gt = sorted(real.glob("cityscapes/gtFine/val/*/*labelIds.png"))
    pairs = zip(gt, sorted(real.glob("cityscapes-trainIds/**/*.png")), strict=True)
    (city := root / "gtFine/val/city").mkdir(parents=True)
    run.mkdir()
    for number, (gt_mask, predicted) in zip(range(count), itertools.cycle(pairs)):
        shutil.copyfile(gt_mask, city / f"city_{number:06d}_000019_gtFine_labelIds.png")
        shutil.copyfile(predicted, run / f"city_{number:06d}_000019_leftImg8bit.png")
    return root, run
