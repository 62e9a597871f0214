"""Tracks in the form that the server takes."""

import numpy as np

from ilsvrc_core.formats.text_output import text_form
from ilsvrc_core.tasks.detection.writing import box_lines

TRACK_FORM = text_form(
    "ilsvrc", "the ILSVRC form", box_lines(lambda rows: [np.asarray(rows.track)])
)
