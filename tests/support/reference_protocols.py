"""Pascal VOC's and Ultralytics' scoring rules, as plain loops over their published descriptions.

An object is (image, label, shape, is_difficult), and a detection is (image, label, score, shape).
"""

from itertools import accumulate, pairwise

import numpy as np

from tests.support.reference import average_precision, iou

THRESHOLDS = [each / 100 for each in range(50, 100, 5)]


def class_aps(protocol, objects, detections, labels, overlap=iou):
    """Return AP as (thresholds, labels), with NaN for a class that has no object to find."""
    is_voc = protocol.startswith("voc")
    if not is_voc:
        objects = [each for each in objects if not each[3]]
        detections = sorted(detections, key=lambda each: each[0])
    aps = np.full((1 if is_voc else 10, len(labels)), np.nan)
    for step, place in np.ndindex(aps.shape):
        own = [each for each in objects if each[1] == labels[place]]
        if positives := sum(not each[3] for each in own):
            ranked = ranked_of(detections, labels[place])
            hits = outcomes(own, ranked, THRESHOLDS[step], protocol == "ultralytics", overlap)
            aps[step, place] = AP_RULES[protocol](hits, positives)
    return aps


def ranked_of(detections, label):
    return sorted((each for each in detections if each[1] == label), key=lambda each: -each[2])


def outcomes(objects, ranked, threshold, skips_taken, overlap=iou):
    """Return whether each detection is a true positive, without those that are ignored."""
    taken, hits = set(), []
    for image, _, _, shape in ranked:
        best, highest = None, -1
        for at, each in enumerate(objects):
            is_candidate = each[0] == image and not (skips_taken and at in taken)
            if is_candidate and overlap(shape, each[2]) > highest:
                best, highest = at, overlap(shape, each[2])
        if highest < threshold:
            hits.append(False)
        elif not objects[best][3]:
            hits.append(best not in taken)
            taken.add(best)
    return hits


def curve(hits, positives):
    return [(found / positives, found / rank) for rank, found in enumerate(accumulate(hits), 1)]


def eleven_point_ap(hits, positives):
    points = curve(hits, positives)
    return sum(max((p for r, p in points if r >= k * 0.1), default=0) for k in range(11)) / 11


def linear(points, x, before=None):
    """Interpolate between points whose x rises. On a repeated x, the last point counts."""
    passed = [each for each in points if each[0] <= x]
    if not passed:
        return before
    if len(passed) == len(points):
        return points[-1][1]
    (x0, y0), (x1, y1) = passed[-1], points[len(passed)]
    return y0 + (y1 - y0) * (x - x0) / (x1 - x0)


def trapezoid_ap(hits, positives, *, drops_to_zero=True):
    if not hits:
        return 0
    points = [(0, 1), *curve(hits, positives)]
    points += [(points[-1][0], 0)] * drops_to_zero + [(1, 0)]
    points = [(r, max(p for _, p in points[at:])) for at, (r, _) in enumerate(points)]
    samples = [linear(points, x) for x in np.linspace(0, 1, 101).tolist()]
    return sum((left + right) / 200 for left, right in pairwise(samples))


AP_RULES = {
    "voc07": eleven_point_ap,
    "voc12": average_precision,
    "ultralytics": trapezoid_ap,
    "ultralytics-8.4.175": trapezoid_ap,
    "ultralytics-8.4.36": lambda *counts: trapezoid_ap(*counts, drops_to_zero=False),
}


def printed_precision_and_recall(objects, detections):
    """Return the class means of precision and recall at the best smoothed F1."""
    objects, by_class = [each for each in objects if not each[3]], []
    for label in {each[1] for each in objects}:
        own, ranked = [each for each in objects if each[1] == label], ranked_of(detections, label)
        points = list(zip(ranked, curve(outcomes(own, ranked, 0.5, True), len(own)), strict=True))
        recalls, precisions = ([(-row[2], at[k]) for row, at in points] for k in (0, 1))
        by_class.append(
            [
                (linear(precisions, -x, 1 if ranked else 0), linear(recalls, -x, 0))
                for x in np.linspace(0, 1, 1000).tolist()
            ]
        )
    by_confidence = list(zip(*by_class, strict=True))
    f1 = [sum(2 * p * r / (p + r or 1) for p, r in each) for each in by_confidence]
    padded = [f1[0]] * 50 + f1 + [f1[-1]] * 50
    best = max(range(1000), key=lambda at: sum(padded[at : at + 101]))
    return np.mean(by_confidence[best], axis=0).tolist()
