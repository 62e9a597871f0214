"""Finding the splits and sequences in a MOTChallenge folder: `<split>/<sequence>/gt/gt.txt`."""

import re
from collections import defaultdict
from functools import partial

from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.mot_rows import first_row
from ilsvrc_core.files.splits import usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.mot.sequence_folder import SEQINFO, SequenceFolder

_GT_NAME = re.compile(r"(.*[_.-])?gt([_.-].*)?\.txt", re.IGNORECASE)
_USUAL_GT = "gt.txt"
_SAMPLE_FOLDERS, _MOST_SPLITS = 5, 20


def _sequence_at(entry: Entry) -> SequenceFolder | None:
    """Return the sequence of a folder, of its `gt` folder, or of a ground-truth file."""
    gt = entry if entry.is_file else entry / _USUAL_GT
    if gt.is_file:
        if not _GT_NAME.fullmatch(gt.name) or not first_row(gt)[0]:
            return None
        return SequenceFolder(gt.parent.parent if gt.parent.name == "gt" else gt.parent, gt)
    subfolders = {each.name for each in entry.folders}
    if "gt" in subfolders and (gt := entry / "gt" / _USUAL_GT).is_file:
        return SequenceFolder(entry, gt)
    folder = entry.parent if entry.name == "gt" else entry
    if "gt" in subfolders or entry.name == "gt":
        halves = (SequenceFolder(folder, folder / "gt" / e) for e in _gt_names(folder / "gt"))
        if half := next((each for each in halves if each.half), None):
            return half
    is_sequence = SEQINFO in entry.files or {"img1", "det"} <= subfolders
    return SequenceFolder(entry, None) if is_sequence else None


def _gt_names(folder: Entry) -> list[str]:
    """Return the names of the ground-truth files in a sequence's `gt` folder."""
    names = filter(_GT_NAME.fullmatch, folder.visible_files)
    return sorted(name for name in names if first_row(folder / name)[0])


def _by_gt_name(sequences: list[SequenceFolder]) -> dict[str, list[SequenceFolder]]:
    """Return a split's sequences once for each ground truth, such as gt_val_half.txt."""

    def with_file(name: str) -> list[SequenceFolder]:
        files = (each.folder / "gt" / name for each in sequences)
        pairs = zip(sequences, files, strict=True)
        return [each._replace(gt=file if file.is_file else None) for each, file in pairs]

    names = sorted({name for each in sequences for name in _gt_names(each.folder / "gt")})
    found = {name: with_file(name) for name in names}
    # A stray file in some folders is no ground truth of the split, but a lost gt.txt is an error.
    complete = {k: v for k, v in found.items() if k == _USUAL_GT or all(each.gt for each in v)}
    return complete or found


def _is_split(folder: Entry) -> bool:
    # Class folders may be thousands, and large, so only the first few are looked into.
    return any(map(_sequence_at, folder.folders[:_SAMPLE_FOLDERS]))


def _recognise(top: Entry) -> bool:
    if _sequence_at(top) or _is_split(top):
        return True
    return len(top.folders) <= _MOST_SPLITS and any(map(_is_split, top.folders))


def _splits(top: Entry) -> dict[str, list[SequenceFolder]]:
    """Return the sequences by the name of their split's folder."""
    if sequence := _sequence_at(top):
        return {sequence.folder.parent.name: [sequence]}
    splits: dict[str, list[SequenceFolder]] = defaultdict(list)
    for folder in [top] if _is_split(top) else filter(_is_split, top.folders):
        # DanceTrack comes in parts, such as test1 and test2.
        name = re.sub(r"^(train|val|test)\d$", r"\1", folder.name)
        splits[name] += filter(None, map(_sequence_at, folder.folders))
    return splits


def _read(top: Entry, sources: Sources) -> Contents:
    from ilsvrc_core.formats.mot.dataset import MotDataset

    splits, datasets = _splits(top), []
    versions, has_choice = [], False
    usual = [usual_split_name(name) for name in splits]
    for (name, sequences), short in zip(splits.items(), usual, strict=True):
        if len(splits) == 1:
            name = short or ("val" if any(each.gt for each in sequences) else "test")
        elif short and usual.count(short) == 1:
            name = short
        datasets.append(MotDataset(name, sequences, sources))
        by_gt = {} if top.is_file else _by_gt_name(sequences)
        has_choice |= any(each != _USUAL_GT for each in by_gt)
        named = {f"{name}/{file}": each for file, each in by_gt.items()} or {name: sequences}
        versions += [
            Version(key, partial(MotDataset, name, each, sources), not any(e.gt for e in each))
            for key, each in named.items()
        ]
    title = "DanceTrack" if datasets[0].is_dancetrack else "MOTChallenge"
    return Contents(title, versions=versions) if has_choice else Contents(title, datasets)


FORMAT = DatasetFormat(
    "MOTChallenge or DanceTrack (sequences with gt/gt.txt)", _read, _recognise, reads_training=True
)
