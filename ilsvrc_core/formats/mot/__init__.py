"""MOTChallenge (MOT15, 16, 17 and 20) and DanceTrack: their datasets and trackers' files."""
