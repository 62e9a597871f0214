"""Rewrites the core's messages, which name command-line options, for the window."""

import re

from ilsvrc_core.api import RepairOption

REPAIR_TITLES = {
    RepairOption.DROP_BAD_ROWS: "Drop bad rows",
    RepairOption.FILL_MISSING: "Fill in missing images",
    RepairOption.CONVERT_WARNINGS: "Convert warnings too",
}
_ON_CHECK = "“How this was read” on Check"
_CONTROLS = {
    "--assume": _ON_CHECK,
    "--task": _ON_CHECK,
    "--split": _ON_CHECK,
    "--truth": _ON_CHECK,
    "--columns": "“Choose the columns”",
    "--like": "“Check with a validation file”",
    "--as-written": "“Show as written”",
    "--only covered": "“Score covered only”",
    "--only": "“File › Add › List of images to score”",
    "--data": "“File › Add”",
    "--names": "“File › Add › Image names for the rows”",
    "--scores": "“File › Add › Scores for the labels”",
    "--slices": "“File › Add › Your own slices”",
    "--classes": "“File › Add › Class list for masks”",
    "--ignore": "“File › Add › Ignored mask value”",
    "--protocol": "“File › Scoring options”",
    "--max-detections": "“File › Scoring options”",
    "--notes": "“Review › Assign older notes to this dataset”",
    "--iou": "“IoU” in the filter panel",
    **{
        "--" + option.name.lower().replace("_", "-"): f"“{title}”"
        for option, title in REPAIR_TITLES.items()
    },
    "`ilsvrc fix`": "“Corrected copy”",
    "`fix`": "“Corrected copy”",
}
# A value is told from the next word by its digits, hyphens, capitals or equals sign.
_VALUE = r"none\b|[a-z]*[\d=A-Z-](?:[\w=,.-]*\w)?"
_OPTION = re.compile(rf"(?<![\w-])({'|'.join(_CONTROLS)})(?![\w-])(?: ({_VALUE}))?")


def with_control_names(text: str) -> str:
    """Replace the command-line options in a message with the names of the window's controls."""

    def control(found: re.Match[str]) -> str:
        option, value = found.groups()
        # The scoring options have only the protocols for boxes.
        if option == "--protocol" and (value or "").startswith("mot"):
            return f"the command-line option {found[0]}"
        return _CONTROLS[option] + (f" ({value})" if value else "")

    return _OPTION.sub(control, text)
