"""Multi-object tracking by MOTChallenge's rules: one class, scored by HOTA, CLEAR and IDF1."""
