"""Writes a corrected copy of a dataset. `plan.py` is the way in, and each format has a module.

A format's `patch` changes only what was corrected in the dataset's own files. Its `convert` writes
new files from the ground truth of a dataset in any other format.
"""
