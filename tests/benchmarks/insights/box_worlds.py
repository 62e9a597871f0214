"""Generated datasets of boxes in images and in videos. Boxes are (x, y, width, height)."""

import numpy as np

from tests.benchmarks.insights.worlds import World
from tests.support import kits, mot
from tests.support.coco import save_json

_BOX_ERRORS = "loose-boxes", "offset", "duplicates", "background"


class Boxes(World):
    """COCO annotations, and a detector that makes every kind of error."""

    IMAGE_SIZE = 640, 480
    WEAKNESSES = (
        *World.WEAKNESSES,
        *("small", "tall", "wide", "edge", "crowded", "false-at-night", "wrong-labels"),
        *_BOX_ERRORS,
    )
    _SIDES = 14, 170

    def _generate(self):
        random, root = self.random, self.folder / "dataset"
        is_crowded = random.random(self.image_count) < 0.07
        few, many = (random.integers(*each, self.image_count) for each in ((1, 6), (10, 17)))
        self.image = np.repeat(np.arange(self.image_count), np.where(is_crowded, many, few))
        self.label, self.box = self._labels(len(self.image)), self._boxes(random, len(self.image))
        self.episode = self.track = np.arange(len(self.image))
        self._choose_classes(self.label, 10)
        self._choose_habits()
        size = dict(zip(("width", "height"), self.IMAGE_SIZE, strict=True))
        files = [f"{name}.jpg" for name in self.names]
        records = self._records(self.image, self.label, self.box, area=self.box[:, 2:].prod(1))
        content = {
            "images": [{"id": at, "file_name": e} | size for at, e in enumerate(files, 1)],
            "categories": [{"id": at, "name": e} for at, e in enumerate(self.classes, 1)],
            "annotations": [e | {"id": at, "iscrowd": 0} for at, e in enumerate(records, 1)],
        }
        save_json(root / "annotations/instances_val.json", content)
        self._write_images(root / "val" / each for each in files)
        return root

    def _choose_habits(self):
        self.offset = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[self.random.integers(4)]
        # False positives can be uniform per image or per object, but not both. Neither is a flaw.
        self.is_background_by_image = self.random.random() < 0.5

    def _boxes(self, random, count):
        """Draw boxes, of which about 15% touch the border and the others are clear of it."""
        side = np.exp(random.uniform(*np.log(self._SIDES), (count, 1)))
        extent = side * np.exp(random.normal(0, 0.35, (count, 1)).clip(-0.8, 0.8) * [1, -1])
        extent, size = extent.round(), np.array(self.IMAGE_SIZE)
        corner = random.uniform(4, size - extent - 4).round()
        border = random.integers(2, size=(count, 2)) * (size - extent)
        return np.hstack([np.where(random.random((count, 2)) < 0.08, border, corner), extent])

    def _groups(self, image, label):
        (width, height), corner = self.box[:, 2:].T, self.box[:, :2]
        margin = np.minimum(corner, self.IMAGE_SIZE - corner - self.box[:, 2:]).min(1)
        return super()._groups(image, label) | {
            "small": width * height < 32**2,
            "tall": height > 2 * width,
            "wide": width > 2 * height,
            "edge": margin <= 1,
            "crowded": np.bincount(image)[image] >= 10,
        }

    def _predict(self, random, path, weakness, strength):
        count, episodes, scale = len(self.image), self.episode.max() + 1, self.error_scale

        def lasting(draws):
            """In a video, an error lasts for an episode of several frames."""
            return draws[self.episode]

        def chance(probability):
            return lasting(random.random(episodes)) < probability

        def planted(name):
            return strength * (weakness == name)

        def confidences(a, b):
            return lasting(random.beta(a, b, episodes)) * random.uniform(0.95, 1, count)

        def near(noise, shift=0):
            extent = self.box[:, 2:] * np.exp(random.normal(0, noise, (count, 2)))
            shift = shift + random.normal(0, 0.7 * noise, (count, 2))
            centre = self.box[:, :2] + self.box[:, 2:] * (0.5 + shift)
            return np.hstack([centre - extent / 2, extent])

        is_hit = self._groups(self.image, self.label).get(weakness, False) & chance(strength)
        is_found = chance(1 - 0.1 * scale) & ~(is_hit & (weakness != "confused-pair"))
        is_wrong, is_poor = chance(0.05 * scale), chance(0.05 * scale)
        is_mislabelled = chance(0.25 * planted("wrong-labels"))
        first = np.unique(self.episode, return_index=True)[1]
        wrong = lasting(self._other_labels(random, self.label[first]))
        label = np.where(is_wrong | is_mislabelled, wrong, self.label)
        label[is_hit] = self.rival
        score = np.where(is_wrong | is_poor, confidences(2.5, 2.5), confidences(5, 2))
        score = np.where(is_mislabelled, confidences(30, 1), score)
        angle = lasting(random.uniform(0, 2 * np.pi, episodes))
        slip = 0.5 * is_poor[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        shift = 0.35 * planted("offset") * self.offset
        noise = 0.05 + 0.2 * planted("loose-boxes")
        objects = self.image, label, near(noise, slip + shift), score, self._ids(random, planted)

        is_copied = chance(0.8 * planted("duplicates"))
        copy_score = score * np.where(is_copied, random.uniform(0.9, 1, count), confidences(3, 3))
        copies = self.image, label, near(noise, shift), copy_score, 10**6 + self.episode

        image = self._background_images(random)
        extra = planted("background") + planted("false-at-night") * self.is_night[image]
        is_extra = chance(extra)
        stray_score = np.where(is_extra, confidences(5, 2), confidences(1.5, 4))
        stray_label = lasting(random.choice(len(self.classes), episodes, p=self.shares))
        stray_box = lasting(self._boxes(random, episodes))
        strays = image, stray_label, stray_box, stray_score, 2 * 10**6 + self.episode

        kept = is_found, is_found & (is_copied | chance(0.04)), is_extra | chance(0.12 * scale)
        columns = zip(objects, copies, strays, strict=True)
        return self._write(path, *(np.concatenate(each)[np.concatenate(kept)] for each in columns))

    def _background_images(self, random):
        any_image = random.integers(self.image_count, size=len(self.image))
        return any_image if self.is_background_by_image else self.image

    def _ids(self, random, planted):
        return self.track

    def _write(self, path, image, label, box, score, track):
        return save_json(path.with_suffix(".json"), self._records(image, label, box, score=score))

    @staticmethod
    def _records(image, label, box, **more):
        columns = {"image_id": image + 1, "category_id": label + 1, "bbox": box.round(2)} | more
        rows = zip(*(each.round(5).tolist() for each in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]


class VocBoxes(Boxes):
    """The same, scored at one IoU by a protocol of Pascal VOC."""

    def _generate(self):
        self.options["protocol"] = "voc12" if self.seed % 2 else "voc07"
        return super()._generate()


class Videos(Boxes):
    """ILSVRC video detection. Objects move at three speeds, and turn round at the border."""

    CLASS_COUNTS = 3, 6
    WEAKNESSES = "class", "confused-pair", "night", "fast", "occluded", *_BOX_ERRORS
    # ILSVRC's IoU threshold is lower for small objects, whose errors would then not be uniform.
    _SIDES = 45, 170
    _OBJECTS = 1, 5
    _EPISODE = 5

    def _frames_per_video(self):
        return 20 if self.image_count <= 1000 else 40

    def _generate(self):
        random, self.length = self.random, self._frames_per_video()
        video_count = self.image_count // self.length
        video = np.repeat(np.arange(video_count), random.integers(*self._OBJECTS, video_count))
        self.track, frame = np.divmod(np.arange(len(video) * self.length), self.length)
        self.image = video[self.track] * self.length + frame
        self.episode = np.arange(len(frame)) // self._EPISODE
        self.is_night = np.repeat(self._some(video_count, 0.2, 0.45), self.length)
        labels, start = self._labels(len(video)), self._boxes(random, len(video))[self.track]
        labels[: len(self.classes)] = np.arange(len(self.classes))
        self.label = labels[self.track]
        self._choose_classes(labels, 3)
        self._choose_habits()
        # In widths per frame. These are slow, medium and fast by FGFA's motion IoU.
        speed = random.choice([0.003, 0.02, 0.09], len(video), p=[0.4, 0.3, 0.3])[self.track]
        room = self.IMAGE_SIZE[0] - start[:, 2]
        x = room - abs((start[:, 0] + speed * start[:, 2] * frame) % (2 * room) - room)
        self.box, self.is_fast = np.column_stack([x.round(), start[:, 1:]]), speed > 0.05
        return self._write_dataset(self.folder / "dataset", video_count)

    def _write_dataset(self, root, video_count):
        self.videos = [f"ILSVRC2015_val_{at:08d}" for at in range(video_count)]
        self.is_occluded = self._some(self.track.max() + 1, 0.2, 0.35)[self.track]
        names = [f"{video}/{at:06d}" for video in self.videos for at in range(self.length)]
        gt = {name: [] for name in names}
        # `kits.annotation` marks odd tracks as occluded.
        rows = self.label + 1, self._corners(self.box), 2 * self.track + self.is_occluded
        for image, row in zip(self.image, np.column_stack(rows).astype(int).tolist(), strict=True):
            gt[names[image]].append(row)
        kits.write_task(root, "vid", gt, 0, sizes=dict.fromkeys(gt, self.IMAGE_SIZE))
        lines = (f"{kits.wnid(at)} {at} {name}" for at, name in enumerate(self.classes, 1))
        kits.put(root / "devkit/data/map_vid.txt", lines)
        self.options["task"] = "vid"
        return root

    def _write_slices(self, names, is_night):
        super()._write_slices(self.videos, is_night[:: self.length])

    def _groups(self, image, label):
        return super()._groups(image, label) | {"fast": self.is_fast, "occluded": self.is_occluded}

    def _background_images(self, random):
        return self.image

    @staticmethod
    def _corners(box):
        return np.hstack([box[:, :2], box[:, :2] + box[:, 2:] - 1])

    def _write(self, path, image, label, box, score, track):
        rows = np.column_stack([image + 1, label + 1, score, self._corners(box)])
        np.savetxt(path.with_suffix(".txt"), rows, "%d %d -1 %.5f %.2f %.2f %.2f %.2f")
        return path.with_suffix(".txt")


class Tracks(Videos):
    """MOTChallenge sequences, in which objects are occluded for some episodes."""

    WEAKNESSES = "small", "night", "fast", "occluded", "identity-switches", *_BOX_ERRORS
    _SIDES = 16, 100
    _OBJECTS = 6, 15

    def _frames_per_video(self):
        return 50 if self.image_count < 1000 else 100 if self.image_count < 5000 else 250

    def _write_dataset(self, root, video_count):
        self.videos = [f"MOT17-{at + 1:02d}-SDP" for at in range(video_count)]
        self.is_occluded = self._some(self.episode.max() + 1, 0.2, 0.35)[self.episode]
        more = np.ones((len(self.box), 2)), np.where(self.is_occluded, 0.2, 0.9)
        for name, rows in self._by_sequence(self.image, self.track, self.box, *more):
            mot.write_sequence(root / "train" / name, rows.tolist(), self.length, self.IMAGE_SIZE)
        return root

    def _ids(self, random, planted):
        """Give a track a new id at the start of some episodes."""
        switches = 0.3 + 3 * planted("identity-switches")
        is_new = random.random(self.episode.max() + 1) < switches * self._EPISODE / self.length
        return self.track + np.cumsum(is_new)[self.episode]

    def _by_sequence(self, image, track, *columns):
        video, frame = np.divmod(image, self.length)
        rows = np.column_stack([frame + 1, track + 1, *columns])
        return ((name, rows[video == at]) for at, name in enumerate(self.videos))

    def _write(self, path, image, label, box, score, track):
        path.mkdir(exist_ok=True)
        for name, rows in self._by_sequence(image, track, box, score):
            np.savetxt(path / f"{name}.txt", rows, "%d,%d,%.2f,%.2f,%.2f,%.2f,%.4f,-1,-1,-1")
        return path
