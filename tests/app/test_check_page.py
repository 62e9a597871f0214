from PySide6.QtCore import Qt

from ilsvrc_core.formats.output import RepairOption


def test_finding_leads_to_its_line_and_its_object(launch, kit, write):
    rows = kit.rows("det")
    rows.insert(30, "9  2\t0.5 50 10 10 50")
    user = launch(kit.root, write(rows))
    page = user.go("Check")
    index = page.lines.model().index(0, 1)
    start, end = index.data(Qt.ItemDataRole.UserRole)
    assert (page.title.text(), index.siblingAtColumn(0).data(), index.data()[start:end]) == (
        "Inverted boxes",
        "31",
        "50 10 10 50",
    )
    user.click(page.to_image)
    assert "(index 9)" in user.page.viewer.title.text()
    assert "Line 31." in user.page.objects.reason.text()
    user.click(user.window.header.back)
    assert user.page_name == "Check"


def test_faulty_file_is_previewed_and_saved(launch, demo, tmp_path, answer_dialogs):
    user = launch(demo / "ILSVRC", demo / "submissions/det-faulty.txt")
    assert (user.page_name, user.window.header.caveat.text()) == ("Check", "converted, provisional")
    dialog = user.page.dialog
    user.click(user.page.preview)
    assert not dialog.save.isEnabled()
    assert "Drop bad rows" in dialog.obstacle.text()
    before, after = (canvas.frame.scene.marks for canvas in dialog.pair.canvases)
    assert sum(m.outcome == "True positive" for m in after) > sum(
        m.outcome == "True positive" for m in before
    )
    assert dialog.lines.shown.rows[0][0] == 1
    user.click(dialog.options[RepairOption.DROP_BAD_ROWS])
    copy = answer_dialogs(tmp_path / "copy.txt")
    user.click(dialog.save)
    assert (user.workspace.evaluation.path, user.workspace.evaluation.ready) == (copy, True)


def test_test_file_says_what_is_unverified_until_given_a_like_file(
    launch, kit, write, answer_dialogs
):
    shifted = [[label - 1 for label in row] for row in kit.rows("cls")]
    user = launch(kit.root, write(shifted * 2))
    assert "Could not be checked: the class order" in user.page.facts.text()
    answer_dialogs(write(shifted, "val.txt"))
    user.click(user.page.like)
    assert user.page.title.text() == "Class ids from 0"


def test_resnet50_is_dropped_explained_and_saved(launch, data, tmp_path, answer_dialogs):
    user = launch(data / "ILSVRC")
    user.drop(data / "submissions/ResNet50.csv")
    assert user.window.header.score.text() == "Top-1 error 23.870%"
    user.go("Check").findings.setCurrentRow(1)
    assert "as PyTorch models do" in user.page.message.text()
    dialog = user.page.dialog
    user.click(user.page.preview)
    assert dialog.scores.text() == "Top-1 accuracy: 0.1% → 76.1%"
    answer_dialogs(tmp_path / "official.txt")
    user.click(dialog.save)
    assert user.window.header.verdict.text() == "Ready, with warnings"
    assert round(1 - user.workspace.evaluation.metrics["top1_error"], 5) == 0.76130


def test_corrected_copy_takes_its_originals_place(launch, kit, write, tmp_path, answer_dialogs):
    valid, shifted = (
        write(kit.rows("cls"), "a.txt"),
        write([[n - 1 for n in row] for row in kit.rows("cls")], "b.txt"),
    )
    user = launch(kit.root, valid, shifted)
    user.choose(user.window.header.runs, "b.txt")
    page = user.go("Check")
    user.click(page.preview)
    copy = answer_dialogs(tmp_path / "copy.txt")
    user.click(page.dialog.save)
    assert (user.workspace.request.prediction_paths, user.workspace.evaluation.path) == (
        (valid, copy),
        copy,
    )


def test_candidate_is_picked_repaired_and_taken_back(launch, kit, write, tmp_path, answer_dialogs):
    labels = [row[0] for row in kit.rows("cls")] * 2 + [1, 1]
    user = launch(kit.root, write([[label - 1] for label in labels[2:]]))
    page = user.page
    assert (page.code.text(), page.repair.isVisible()) == ("class-order-unclear", False)
    user.click(page.candidates.buttons[1])
    assert page.code.text() == "ids-from-zero"
    user.trigger(page.decisions.menus["class numbering"], "Automatic")
    assert page.code.text() == "class-order-unclear"
    user.trigger(page.decisions.menus["class numbering"], "Class ids from 0")
    user.click(page.preview)
    copy = answer_dialogs(tmp_path / "copy.txt")
    user.click(page.dialog.save)
    assert list(map(int, copy.read_text().split())) == labels[2:]
    assert (user.workspace.evaluation.ready, user.workspace.request.assume) == (True, ())


def test_split_is_asked_for_where_the_ground_truth_cannot_tell(launch, box_kit, write):
    rows = box_kit.rows("test")[:500]
    rows[:, 1] = range(500)
    rows[:, 1] = rows[:, 1] % 60 + 1
    user = launch(box_kit.root / "kit", write(rows))
    banner = user.window.banner
    assert "Which split are the predictions for?" in banner.message.text()
    user.click(banner.offers.itemAt(1).widget())
    assert (user.workspace.evaluation.split, user.page.code.text()) == ("test", "lost-shard")


def test_preview_agrees_with_the_finding_on_a_partial_run(launch, data):
    user = launch(data / "ILSVRC", data / "outputs/resnet50-top5.csv")
    user.go("Check").findings.setCurrentRow(1)
    assert "79.8% after conversion" in user.page.message.text()
    user.click(user.page.preview)
    dialog = user.page.dialog
    assert (dialog.scores.text(), "Filled" in dialog.changes.text()) == (
        "Top-1 accuracy: 0.0% → 79.8%",
        False,
    )
