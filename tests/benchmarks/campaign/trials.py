"""Trials: a model writes a file, which may be damaged, and the verdict and fix are checked."""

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
READY, WARNED, ASKED, REFUSED = "ready", "warned", "asked", "refused"
REPAIRED, WRONG_COPY = "repaired", "wrong copy"
# Real models get these findings in valid files too, so they do not count as warnings.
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
            task: box_worlds(data, folder, kind, with_full_devkit=with_full_kits)
            for task, kind in kinds.items()
        }
        self._worlds |= {"loc": self._worlds["cls"], "track": [track_world(data)]}
        self._worlds["parsing"] = parsing_worlds(data, folder)

    def _draw(self, random, *, is_damaged):
        """Return a random task, world and kind of model, and that model's predictions."""
        task = str(random.choice(list(TASK_SHARES), p=list(TASK_SHARES.values())))
        # The subsets come first, and are drawn more often because they are quicker.
        worlds = self._worlds[task]
        world = worlds[
            random.integers(len(worlds) if random.random() < 0.5 else min(len(worlds), 2))
        ]
        choices = {"cls": models.TOP5_MODELS, "loc": models.TOP5_MODELS}.get(task)
        choices = choices or (models.MASK_MODELS if task == "parsing" else models.BOX_MODELS)
        # Random predictions are still random when they are damaged.
        if is_damaged or task == "track":
            choices = ["strong", *(each for each in choices if each != "random")]
        model = str(random.choice(choices))
        if task == "parsing":
            return task, world, model, models.masks(world, model, random)
        if task in ("cls", "loc"):
            top5 = models.top5_predictions(world, model, random, with_boxes=task == "loc")
            return task, world, model, top5
        rows = models.detections(world, model, random, with_tracks=task == "track")
        if len(rows) < 100:
            return self._draw(random, is_damaged=is_damaged)
        return task, world, model, rows

    def _write(self, task, world, output):
        if task == "parsing":
            shutil.rmtree(self._folder / "masks", ignore_errors=True)
            named = zip(world.dataset.images.keys, output, strict=False)
            return write_masks(self._folder / "masks", dict(named))
        columns = list(output.reshape(len(output), -1).T)
        return write_rows(self._folder / "predictions.txt", columns)

    def valid(self, seed):
        random = np.random.default_rng([0, seed])
        task, world, model, output = self._draw(random, is_damaged=False)
        if task in ("det", "vid", "track") and world.split == "val" and random.random() < 0.15:
            part = output[output[:, 0] < output[-1, 0] * random.uniform(0.1, 0.7)]
            if model != "random" and len(part):
                model, output = "part of the image list", part
        trial = Trial(seed, task, world.split, model, "")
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
        task, world, model, output = self._draw(random, is_damaged=True)
        kinds = {
            "cls": [*damage.TOP5_DAMAGE.items()],
            "loc": [*damage.TOP5_DAMAGE.items(), *2 * [*damage.TOP5_BOX_DAMAGE.items()]],
            "parsing": [*damage.MASK_DAMAGE.items()],
        }.get(task, [*damage.DETECTION_DAMAGE.items()])
        kind, apply_damage = kinds[random.integers(len(kinds))]
        return self._judged(
            Trial(seed, task, world.split, model, kind),
            world,
            output,
            apply_damage(output, world, random),
        )

    def reordered(self, order, split):
        """Run a trial with the confidence and corners in another order, from 1 to 119."""
        random = np.random.default_rng([2, order])
        world = next(each for each in self._worlds["det"] if each.split == split)
        rows = models.detections(world, "strong", random)
        damaged = damage.five_numbers_reordered(rows, world, random, order)
        return self._judged(
            Trial(order, "det", split, "strong", "order of the five numbers"),
            world,
            rows,
            damaged,
        )

    def _judged(self, trial, world, valid, damaged):
        try:
            evaluation = evaluate(world.dataset_root, self._write(trial.task, world, damaged))
        except InspectorError as question:
            trial.outcome, trial.details = ASKED, str(question)
            return trial
        trial.outcome, trial.details = _verdict(evaluation), _details(evaluation)
        if trial.outcome == WARNED and self._warns_of_valid_file(evaluation, trial, world, valid):
            trial.outcome = READY
        if evaluation.ready or (repair := plan_repair(evaluation)).obstacle:
            return trial
        copy = repair.save(self._folder / f"copy{repair.form.suffix}", force=True)
        if copy.ready:
            is_same_task = (copy.task, copy.split) == (trial.task, trial.split)
            is_right = is_same_task and _is_restored(copy.parsed.written, valid)
            trial.outcome = REPAIRED if is_right else WRONG_COPY
            # If only an unverifiable class order is still wrong, count it as undetected damage.
            is_blind = "the class order" in copy.to_json()["unverified"]
            if not is_right and is_same_task and is_blind and not _relabels(evaluation):
                is_rest_right = _is_restored(copy.parsed.written, valid, with_labels=False)
                trial.outcome = READY if is_rest_right else WRONG_COPY
        return trial

    def _warns_of_valid_file(self, evaluation, trial, world, valid):
        """Whether the valid file gets all the same warnings, which then reveal no damage."""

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
    """Whether ids and confidences are equal, and 99% of corners within 2% plus 1.5 pixels."""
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
