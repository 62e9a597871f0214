"""MOTChallenge's real sequences against TrackEval's results, and AMOTA on real VID tracks."""

import json

import pytest

from ilsvrc_core import evaluate
from tests.support.mot import assert_scores, scores_of

NAMES = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "mota": "MOTA", "motp": "MOTP"}
NAMES |= {"idf1": "IDF1", "switches": "IDSW"}
EXTRA = {"loca": "LocA", "fragmentations": "Frag", "false_positives": "FP", "misses": "FN"}
EXTRA |= {"mostly_tracked": "MT", "partly_tracked": "PT", "mostly_lost": "ML"}


@pytest.fixture
def expected(data):
    return json.loads((data / "mot/expected.json").read_text())


def renamed(theirs, names):
    return {ours: theirs[name] for ours, name in names.items()}


@pytest.mark.parametrize("folder", ["mot", "mot/MOT17", "mot/MOT17/train"])
def test_mpntrack_on_mot17(data, expected, folder):
    evaluation = evaluate(data / folder, data / "mot/MPNTrack")
    assert (evaluation.findings, evaluation.protocol, evaluation.split) == ([], "mot17", "train")
    theirs = {name: renamed(e, NAMES) for name, e in expected["MOT17"]["sequences"].items()}
    theirs["COMBINED_SEQ"] = renamed(expected["MOT17"]["combined"], NAMES | EXTRA)
    assert_scores(scores_of(evaluation), theirs)


@pytest.mark.parametrize("sequence", ["TUD-Campus", "TUD-Stadtmitte"])
def test_one_file_of_mot15(data, expected, sequence):
    folder = data / "extra/mot-tud" / sequence
    evaluation = evaluate(folder / "gt.txt", folder / "test.txt")
    assert (evaluation.findings, evaluation.protocol) == ([], "mot15")
    theirs = renamed(expected["TUD"]["sequences"][sequence], NAMES | EXTRA)
    assert_scores(scores_of(evaluation), {"COMBINED_SEQ": theirs})


def test_amota_is_the_mean_over_classes(data, ilsvrc):
    files = data / "vid-tracks.tar.gz", data / "submissions/track-model.txt"
    _, answer = ilsvrc("score", *files, "--extra", "--json")
    # A port of nuScenes' formula gives about 0.625, and pooling the classes 0.769. The devkit also
    # leaves switches out when it sets the thresholds, as we do, which takes off 0.004.
    assert answer["extra"]["amota"] == pytest.approx(0.625, abs=0.005)
