"""The window never writes to what it reads, and notices when that changes."""

import os
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QPushButton

from tests.support import kits

MASK = np.arange(64, dtype=np.uint8).reshape(8, 8) % 3 + 1


@pytest.fixture
def with_like(launch, kit, write):
    """A window with predictions open, and the validation file (`--like`) that verifies them."""
    user, like = launch(kit.root, write(kit.rows("det"))), write(kit.rows("det"), "like.txt")
    # Link the file before it is opened, since a new link counts as a change to the file.
    like.with_name("alias.txt").hardlink_to(like)
    user.workspace.open(replace(user.workspace.request, like=like))
    user.settle()
    return user, like


@pytest.mark.parametrize("target", ["like", "hard link", "notes"])
def test_save_never_replaces_an_input(with_like, answer_dialogs, home, target):
    user, like = with_like
    notes = kits.put(
        home / "notes.json", ['{"format": "ilsvrc-inspector-notes", "version": 1, "notes": []}']
    )
    path = {"like": like, "hard link": like.with_name("alias.txt"), "notes": notes}[target]
    before = answer_dialogs(path).read_bytes()
    user.menu("Review", "Export notes")
    assert "would replace the input" in user.window.banner.message.text()
    assert path.read_bytes() == before


def test_changed_like_file_offers_to_reload(with_like, kit, write, qtbot):
    user, like = with_like
    write(kit.rows("det", seed=1), like.name)
    qtbot.waitUntil(user.window.banner.isVisible, timeout=10_000)
    assert user.window.banner.message.text().startswith("like.txt has changed")


def test_changed_like_file_is_read_again_on_the_next_opening(with_like, kit, write):
    user, like = with_like
    before = user.workspace.evaluation
    write(kit.rows("det", seed=1), like.name)
    user.workspace.open(user.workspace.request)
    user.settle()
    assert user.workspace.evaluation is not before


@pytest.mark.parametrize("subfolder", ["", "run/masks"])
def test_rewritten_mask_offers_to_reload(launch, tmp_path, qtbot, subfolder):
    root = kits.write_parsing_kit(tmp_path / "kit", {"a": MASK, "b": MASK})
    folder = kits.write_masks(tmp_path / "predictions" / subfolder, {"a": MASK + 1, "b": MASK})
    # A file from a machine whose clock is ahead must not hide changes to the others.
    os.utime(folder / "b.png", (4e9, 4e9))
    user = launch(root, tmp_path / "predictions")
    assert user.workspace.evaluation.metrics["pixel_accuracy"] == 0.5
    kits.write_masks(folder, {"a": MASK})
    qtbot.waitUntil(user.window.banner.isVisible, timeout=10_000)
    user.click(user.window.banner.findChild(QPushButton))
    assert user.workspace.evaluation.metrics["pixel_accuracy"] == 1
