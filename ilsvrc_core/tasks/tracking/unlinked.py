"""Noticing detections that were saved as tracks without being linked."""

from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.validation.findings import Finding

_ENOUGH_ROWS = 50


def unlinked_tracks(track: Ints) -> list[Finding]:
    """Return a finding if nearly every box is a track of its own. Tracks are numbered from 0."""
    if len(track) < _ENOUGH_ROWS or track.max() + 1 <= 0.95 * len(track):
        return []
    message = (
        f"The {len(track):,} rows have {track.max() + 1:,} different track ids, so the boxes "
        "are not linked into tracks."
    )
    return [Finding("unlinked-tracks", message, len(track))]
