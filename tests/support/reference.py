"""Simple, slow reference implementations of the official scoring rules."""

from collections import defaultdict
from itertools import accumulate


def area(box):
    return (box[2] - box[0] + 1) * (box[3] - box[1] + 1)


def iou(first, second):
    width = min(first[2], second[2]) - max(first[0], second[0]) + 1
    height = min(first[3], second[3]) - max(first[1], second[1]) + 1
    if width <= 0 or height <= 0:
        return 0
    return width * height / (area(first) + area(second) - width * height)


def threshold(box):
    return min(0.5, area(box) / ((box[2] - box[0] + 11) * (box[3] - box[1] + 11)))


def average_precision(outcomes, positives):
    if not positives:
        return None
    precisions = [sum(outcomes[:rank]) / rank for rank in range(1, len(outcomes) + 1)]
    return sum(max(precisions[rank:]) for rank, hit in enumerate(outcomes) if hit) / positives


def match_best(candidates, taken):
    """Take and return the first unmatched key with the highest overlap, of (key, overlap) pairs."""
    best = max(
        (pair for pair in candidates if pair[0] not in taken), key=lambda p: p[1], default=None
    )
    if best is None:
        return None
    taken.add(best[0])
    return best[0]


def detection_outcomes(gt, rows, label, blacklist=(), needed=threshold):
    """Return one class's ranked rows, each with its matched box, and its ground-truth boxes.

    `gt` lists each image's objects; a row is (index, label, confidence, *box). A box is identified
    by its image's index and its position among that image's objects.
    """
    boxes = {
        (index, place): each[1:5]
        for index, objects in enumerate(gt, 1)
        for place, each in enumerate(objects)
        if each[0] == label and (index, label) not in blacklist
    }
    own = [row for row in rows if row[1] == label and (row[0], label) not in blacklist]
    taken, outcomes = set(), []
    for row in sorted(own, key=lambda row: (-row[2], row[0])):
        near = [
            (key, iou(row[3:], box))
            for key, box in boxes.items()
            if key[0] == row[0] and iou(row[3:], box) >= needed(box)
        ]
        outcomes.append((row, match_best(near, taken)))
    return outcomes, list(boxes)


def detection_scores(gt, rows, class_count, blacklist=(), needed=threshold, ap=average_precision):
    scores = []
    for label in range(1, class_count + 1):
        outcomes, boxes = detection_outcomes(gt, rows, label, blacklist, needed)
        scores.append(ap([bool(box) for _, box in outcomes], len(boxes)))
    return scores


def eleven_point_ap(outcomes, positives):
    found = list(accumulate(outcomes))
    return (
        sum(
            max(
                (n / rank for rank, n in enumerate(found, 1) if 10 * n >= tenths * positives),
                default=0,
            )
            for tenths in range(11)
        )
        / 11
    )


def best_f1(gt, rows, class_count):
    """The highest F1 of any confidence threshold, with all classes pooled."""
    classes = [detection_outcomes(gt, rows, label) for label in range(1, class_count + 1)]
    outcomes = [(row[2], bool(box)) for own, _ in classes for row, box in own]
    positives = sum(len(boxes) for _, boxes in classes)

    def f1(least):
        kept = [hit for confidence, hit in outcomes if confidence >= least]
        return 2 * sum(kept) / (len(kept) + positives)

    return max(f1(confidence) for confidence, _ in outcomes)


def speeds(gt, videos):
    """Each box's speed, by its mean IoU with its track in the ten frames on either side."""
    found = {}
    for index, objects in enumerate(gt, 1):
        for place, (_, *box, track) in enumerate(objects):
            overlaps = [
                iou(box, other[1:5])
                for at, others in enumerate(gt, 1)
                if 0 < abs(at - index) <= 10 and videos[at - 1] == videos[index - 1]
                for other in others
                if other[5] == track
            ]
            motion = sum(overlaps) / len(overlaps) if overlaps else 0
            found[index, place] = "slow" if motion > 0.9 else "medium" if motion >= 0.7 else "fast"
    return found


def map_at_speed(gt, videos, rows, class_count, speed):
    """Return the mAP at one speed, weighting false positives as FGFA's evaluator does."""
    is_own = {key: each == speed for key, each in speeds(gt, videos).items()}

    def weight(row):
        objects = gt[row[0] - 1]
        if not objects:
            return sum(is_own.values()) / len(is_own)
        kinds = [is_own[row[0], place] for place in range(len(objects))]
        overlaps = list(zip(kinds, (iou(row[3:], each[1:5]) for each in objects), strict=True))
        own, other = (max((o for k, o in overlaps if k == kind), default=-1) for kind in (1, 0))
        return kinds.count(False) / len(kinds) if own == other else own > other

    scores = []
    for label in range(1, class_count + 1):
        outcomes, boxes = detection_outcomes(gt, rows, label)
        false, precisions = 0, []
        for row, box in outcomes:
            if box is None:
                false += weight(row)
            elif is_own[box]:
                precisions.append((len(precisions) + 1) / (len(precisions) + 1 + false))
        if positives := sum(is_own[box] for box in boxes):
            scores.append(sum(max(precisions[at:]) for at in range(len(precisions))) / positives)
    return sum(scores) / len(scores)


def track_scores(gt, videos, rows, class_count, needed):
    gt_tracks, predicted, confidences = defaultdict(dict), defaultdict(dict), defaultdict(list)
    for index, objects in enumerate(gt, 1):
        for label, *box, track in objects:
            gt_tracks[videos[index - 1], track, label][index] = box
    for index, label, track, confidence, *box in rows:
        predicted[videos[index - 1], track, label][index] = box
        confidences[videos[index - 1], track, label].append(confidence)

    def overlap(track, gt_track):
        matched = [
            f
            for f in track
            if f in gt_track and iou(track[f], gt_track[f]) >= threshold(gt_track[f])
        ]
        return len(matched) / len({*track, *gt_track})

    scores = []
    for label in range(1, class_count + 1):
        targets = sorted(key for key in gt_tracks if key[2] == label)
        own = [key for key in predicted if key[2] == label]
        taken, outcomes = set(), []
        for key in sorted(
            own, key=lambda key: (-sum(confidences[key]) / len(confidences[key]), key)
        ):
            near = [
                (each, overlap(predicted[key], gt_tracks[each]))
                for each in targets
                if each[0] == key[0]
            ]
            outcomes.append(bool(match_best([pair for pair in near if pair[1] >= needed], taken)))
        scores.append(average_precision(outcomes, len(targets)))
    return scores


def top_k_errors(gt, predictions, blacklist):
    """Return the top-1 and top-5 errors. `predictions` has ranked (label, *box) for each image."""
    errors = {}
    for k in (1, 5):
        labelled, located = [], []
        for index, (objects, ranked) in enumerate(zip(gt, predictions, strict=True), 1):
            right = [each for each in ranked[:k] if each[0] == objects[0][0]]
            labelled.append(not right)
            if index not in blacklist:
                located.append(not any(iou(p[1:], o[1:]) >= 0.5 for p in right for o in objects))
        errors[f"top{k}_error"] = sum(labelled) / len(labelled)
        errors[f"loc_top{k}_error"] = sum(located) / len(located)
    return errors


def parsing_scores(gt_masks, predictions):
    pairs = [
        (t, p)
        for a, b in zip(gt_masks, predictions, strict=True)
        for t, p in zip(a.flat, b.flat, strict=True)
        if t
    ]
    accuracy = sum(t == p for t, p in pairs) / len(pairs)
    unions = [sum(label in pair for pair in pairs) for label in range(1, 151)]
    mean = (
        sum(pairs.count((label, label)) / union for label, union in enumerate(unions, 1) if union)
        / 150
    )
    return {"score": (accuracy + mean) / 2, "pixel_accuracy": accuracy, "mean_iou": mean}
