"""One trial: a model writes a file, perhaps damaged, and the verdict and repair are judged."""

import re
import shutil
from dataclasses import dataclass

import numpy as np

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES, LABELLED_IMAGES, VIDEO_FRAMES
from ilsvrc_core.diagnosis.convention import Aspect
from ilsvrc_core.workflows.repair import plan_repair
from tests.benchmarks.campaign import damage, models
from tests.benchmarks.campaign.worlds import box_worlds, parsing_worlds, track_world
from tests.benchmarks.inputs import write_rows
from tests.support.kits import write_masks

TASK_SHARES = {"det": 0.42, "vid": 0.16, "track": 0.05, "cls": 0.12, "loc": 0.17, "parsing": 0.08}
READY, WARNED, ASKED, REFUSED = "plainly ready", "warned", "asked", "refused"
REPAIRED, WRONG_COPY = "repaired", "wrong copy"
# What real models cause in sound files too, and so does not count as a warning.
_ROUTINE = {
    *("negative-coordinate", "box-outside-image", "repeated-label", "repeated-row"),
    *("rounded-confidence", "unused-guesses"),
}


@dataclass
class Trial:
    seed: int
    task: str
    split: str
    model: str
    damage: str
    outcome: str = ""
    details: str = ""


class Campaign:
    def __init__(self, data, folder, *, with_full_kits):
        self._folder = folder
        kinds = {"det": DETECTION_IMAGES, "vid": VIDEO_FRAMES, "cls": LABELLED_IMAGES}
        self._worlds = {
            task: box_worlds(data, folder, kind, with_full_kit=with_full_kits)
            for task, kind in kinds.items()
        }
        self._worlds |= {"loc": self._worlds["cls"], "track": [track_world(data)]}
        self._worlds["parsing"] = parsing_worlds(data, folder)

    def _draw(self, random, *, is_damaged):
        """A task, a world, a model's character and its output."""
        task = str(random.choice(list(TASK_SHARES), p=list(TASK_SHARES.values())))
        # The cut-down kits come first, and are drawn more often since they are quicker.
        worlds = self._worlds[task]
        world = worlds[
            random.integers(len(worlds) if random.random() < 0.5 else min(len(worlds), 2))
        ]
        characters = {"cls": models.GUESS_MODELS, "loc": models.GUESS_MODELS}.get(task)
        characters = characters or (models.MASK_MODELS if task == "parsing" else models.BOX_MODELS)
        # Damage to a random entry is still a random entry.
        if is_damaged or task == "track":
            characters = ["strong", *(each for each in characters if each != "random")]
        character = str(random.choice(characters))
        if task == "parsing":
            return task, world, character, models.masks(world, character, random)
        if task in ("cls", "loc"):
            answers = models.ranked_labels(world, character, random, with_boxes=task == "loc")
            return task, world, character, answers
        rows = models.detections(world, character, random, with_tracks=task == "track")
        if len(rows) < 100:
            return self._draw(random, is_damaged=is_damaged)
        return task, world, character, rows

    def _write(self, task, world, output):
        if task == "parsing":
            shutil.rmtree(self._folder / "masks", ignore_errors=True)
            named = zip(world.dataset.images.keys, output, strict=False)
            return write_masks(self._folder / "masks", dict(named))
        columns = list(output.reshape(len(output), -1).T)
        return write_rows(self._folder / "entry.txt", columns)

    def valid(self, seed):
        random = np.random.default_rng([0, seed])
        task, world, character, output = self._draw(random, is_damaged=False)
        if task in ("det", "vid", "track") and world.split == "val" and random.random() < 0.15:
            part = output[output[:, 0] < output[-1, 0] * random.uniform(0.1, 0.7)]
            if character != "random" and len(part):
                character, output = "run on a part", part
        trial = Trial(seed, task, world.split, character, "")
        try:
            evaluation = evaluate(world.dataset_root, self._write(task, world, output))
        except InspectorError as question:
            trial.outcome, trial.details = ASKED, str(question)
            return trial
        is_read_right = (evaluation.task, evaluation.split) == (task, world.split)
        trial.outcome = _verdict(evaluation) if is_read_right else REFUSED
        trial.details = _details(evaluation)
        return trial

    def damaged(self, seed):
        random = np.random.default_rng([1, seed])
        task, world, character, output = self._draw(random, is_damaged=True)
        kinds = {
            "cls": [*damage.GUESS_DAMAGE.items()],
            "loc": [*damage.GUESS_DAMAGE.items(), *2 * [*damage.GUESS_BOX_DAMAGE.items()]],
            "parsing": [*damage.MASK_DAMAGE.items()],
        }.get(task, [*damage.DETECTION_DAMAGE.items()])
        kind, spoil = kinds[random.integers(len(kinds))]
        return self._judged(
            Trial(seed, task, world.split, character, kind),
            world,
            output,
            spoil(output, world, random),
        )

    def reordered(self, order, split):
        """A strong detector's file, with its five numbers in each of their 119 other orders."""
        random = np.random.default_rng([2, order])
        world = next(each for each in self._worlds["det"] if each.split == split)
        rows = models.detections(world, "strong", random)
        unreadable_rows = damage.five_numbers_reordered(rows, world, random, order)
        return self._judged(
            Trial(order, "det", split, "strong", "order of the five numbers"),
            world,
            rows,
            unreadable_rows,
        )

    def _judged(self, trial, world, valid, unreadable_rows):
        try:
            evaluation = evaluate(
                world.dataset_root, self._write(trial.task, world, unreadable_rows)
            )
        except InspectorError as question:
            trial.outcome, trial.details = ASKED, str(question)
            return trial
        trial.outcome, trial.details = _verdict(evaluation), _details(evaluation)
        if trial.outcome == WARNED and self._warns_of_sound_file(evaluation, trial, world, valid):
            trial.outcome = READY
        if evaluation.ready or (repair := plan_repair(evaluation)).obstacle:
            return trial
        copy = repair.save(self._folder / f"copy{repair.form.suffix}", force=True)
        if copy.ready:
            is_same_task = (copy.task, copy.split) == (trial.task, trial.split)
            is_right = is_same_task and _is_restored(copy.parsed.written, valid)
            trial.outcome = REPAIRED if is_right else WRONG_COPY
            # Where all else is mended, damage that leaves no sign is as if it stood alone.
            is_blind = "the class order" in copy.to_json()["unverified"]
            if not is_right and is_same_task and is_blind and not _relabels(evaluation):
                is_rest_right = _is_restored(copy.parsed.written, valid, with_labels=False)
                trial.outcome = READY if is_rest_right else WRONG_COPY
        return trial

    def _warns_of_sound_file(self, evaluation, trial, world, valid):
        """A warning that the sound file gets too, in the same words, says nothing of the damage."""

        def said(each):
            return {
                (f.code, re.sub(r"[\d,.]", "", f.message))
                for f in each.findings
                if f.code not in _ROUTINE
            }

        path = self._write(trial.task, world, valid)
        return said(evaluation) <= said(
            evaluate(world.dataset_root, path, task=trial.task, split=trial.split)
        )


def _verdict(evaluation):
    if not evaluation.ready:
        return REFUSED
    return WARNED if {each.code for each in evaluation.findings} - _ROUTINE else READY


def _details(evaluation):
    names = [each.name for each in evaluation.conventions]
    codes = [each.code for each in evaluation.findings if each.code not in _ROUTINE]
    return f"as {evaluation.task} {evaluation.split}: {' '.join(dict.fromkeys(names + codes))}"


def _relabels(evaluation):
    return any(each.aspect is Aspect.LABEL for each in evaluation.conventions)


def _is_restored(rows, valid, *, with_labels=True):
    """Ids and confidences are the same, and corners within 2% and a pixel."""
    if len(rows) != len(valid):
        return False
    if isinstance(valid, list):
        return np.mean([(rows.pixels(at) == mask).mean() for at, mask in enumerate(valid)]) > 0.95
    if valid.ndim == 3:
        count = valid.shape[1]
        ids, wanted = rows.label[:, :count], valid[..., 0]
        boxes = np.stack(rows.boxes, axis=2)[:, :count] if rows.boxes else valid[..., 1:]
        corners = valid[..., 1:]
    else:
        track = [] if rows.track is None else [rows.track]
        ids, wanted = (
            np.column_stack([rows.image, rows.label, *track, rows.confidence]),
            valid[:, :-4],
        )
        boxes, corners = np.column_stack(rows.boxes), valid[:, -4:]
        ids[:, 1] = ids[:, 1] if with_labels else wanted[:, 1]
    is_close = np.isclose(boxes, corners, rtol=0.02, atol=1.5)
    return np.array_equal(ids, wanted) and (not is_close.size or is_close.mean() > 0.99)
