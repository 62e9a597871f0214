"""A simulated classifier's results, saved in any of the layouts that teams give their tables."""

import csv
import io
from dataclasses import dataclass

import numpy as np

from ilsvrc_core import open_devkit

IMAGE_NAMES = ["filename", "path", "image", "id", "relative_path", "sample", "uri", "datei"]
GT_NAMES = ["label", "true_label", "target", "y_true", "class", "gold", "y", "folder", "soll"]
PREDICTION_NAMES = ["pred", "predicted_class", "y_pred", "result", "answer", "model", "out", "ist"]
CONFIDENCE_NAMES = ["confidence", "prob", "score", "certainty", "p"]
SCORE_NAMES = ["{name}", "prob_{name}", "p({name})", "logit_{number}", "{number}", "{letters}"]
WORDS = ["ant", "mask", "label", "no mask", "St. Bernard", "None", "Bär", "image", "true", "x"]


def class_names(count):
    """Return class names in sorted order. Some look like column names or like empty cells."""
    return sorted(WORDS[:count] + [f"kind {number:04d}" for number in range(count - len(WORDS))])


def class_folders(root, class_count, image_count):
    """Write class folders of empty files, which suffice because scoring opens no image."""
    classes = class_names(class_count)
    gt = np.sort(np.arange(image_count) % class_count)
    paths = [f"{classes[label]}/shot {number:04d}.jpg" for number, label in enumerate(gt)]
    for name in classes:
        (root / name).mkdir(parents=True)
    for path in paths:
        (root / path).touch()
    return open_devkit(root), paths, gt, classes


def letters(number):
    return "q" + "".join(chr(ord("a") + int(digit)) for digit in f"{number:03d}")


@dataclass
class SavedTable:
    text: str
    top1_error: float
    top5_error: float
    columns: str
    """The `--columns` value that gives every column's role."""


def random_layout(random, paths, gt, classes):
    """Return a table in a random layout and its errors. `gt` is each path's class number."""

    def pick(options):
        return options[random.integers(len(options))]

    count, rows = len(classes), np.arange(len(paths))
    logits = random.normal(size=(len(paths), count))
    logits[rows, gt] += pick([1.5, 2.5]) + np.log10(count)
    # Make one prediction wrong, because perfect labels would look like the ground truth.
    logits[0, gt[0]] -= 20
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    ranking = np.argsort(-logits, axis=1)

    def written(numbers, by_name):
        return [classes[each] if by_name else int(each) for each in numbers]

    by_name, blocks = random.random() < 0.5, []
    kind = pick(["label", "label", "ranking", "scores", "both", *["one score"] * 2 * (count == 2)])
    places = {"label": 1, "ranking": min(5, count)}.get(kind, 5)
    if kind in ("label", "both"):
        blocks.append([("label", pick(PREDICTION_NAMES), written(ranking[:, 0], by_name))])
    if kind == "label" and random.random() < 0.5:
        blocks.append([("score", pick(CONFIDENCE_NAMES), probabilities.max(axis=1).tolist())])
    if kind == "ranking":
        stem = pick(["top{}", "pred_{}", "label{}", "choice {}"])
        blocks.append(
            [("label", stem.format(k + 1), written(ranking[:, k], by_name)) for k in range(places)]
        )
    if kind in ("scores", "both"):
        pattern, scores = pick(SCORE_NAMES), pick([logits, probabilities])
        names = [
            pattern.format(name=e, number=k, letters=letters(k)) for k, e in enumerate(classes)
        ]
        blocks.append([("score", e, scores[:, k].tolist()) for k, e in enumerate(names)])
    if kind == "one score":
        score = pick([probabilities[:, 1], logits[:, 1] - logits[:, 0]])
        blocks.append([("score", pick(["prob", "logit", "output", "value", "z"]), score.tolist())])
    if random.random() < 0.7:
        blocks.append([("truth", pick(GT_NAMES), written(gt, pick([by_name, True])))])
    extras = {
        "loss": (-np.log(probabilities[rows, gt])).tolist(),
        pick(["correct", "ok"]): (ranking[:, 0] == gt).astype(int).tolist(),
        pick(["fold", "camera"]): random.integers(3, size=len(paths)).tolist(),
        pick(["predict_ms", "prediction_id"]): random.integers(5, 90, size=len(paths)).tolist(),
        pick(["taken", "predicted_at"]): [f"2026-05-{1 + row % 28:02d} 10:30" for row in rows],
    }
    blocks += [[("ignore", *each)] for each in extras.items() if random.random() < 0.2]
    has_images = random.random() < 0.85
    if has_images:
        prefix = pick(["", "", "/data/val/", "C:\\data\\"])
        blocks.append([("image", pick(IMAGE_NAMES), [prefix + each for each in paths])])
    columns = [each for at in random.permutation(len(blocks)) for each in blocks[at]]
    order = random.permutation(len(paths)) if has_images else rows
    hits = ranking[:, :places] == gt[:, None]
    answer = ",".join(f"{role}=#{at}" for at, (role, _, _) in enumerate(columns, 1))
    text = _as_text(random, pick, columns, order)
    return SavedTable(text, 1 - hits[:, 0].mean(), 1 - hits.any(axis=1).mean(), answer)


def _as_text(random, pick, columns, order):
    separator = pick([",", ",", ";", "\t", "|"])
    has_decimal_commas = separator == ";" and len(columns) > 1 and random.random() < 0.5
    lines = []
    if random.random() < 0.8 and len(columns) > 1:
        lines += pick(
            [[], [], [["Results of run 7"]], [["Report", *[""] * (len(columns) - 1)], []]]
        )
        lines.append([name for _, name, _ in columns])
        if random.random() < 0.1:
            lines.append([f"({role})" for role, _, _ in columns])
    for row in order:
        cells = [values[row] for _, _, values in columns]
        lines.append(
            [
                str(e).replace(".", ",") if has_decimal_commas and type(e) is float else e
                for e in cells
            ]
        )
    text = io.StringIO()
    text.write(
        pick(["", "", "\ufeff"]) + pick(["", "", "", f"sep={separator}\n"]) * (len(columns) > 1)
    )
    quoting = pick([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(
        text, delimiter=separator, quoting=quoting, lineterminator=pick(["\n", "\r\n"])
    )
    writer.writerows(lines)
    return text.getvalue()
