"""Ground truth in memory, with its predictions: a module for labels, for boxes and for masks.

Each module reads the two sides of a batch into arrays of its own, and later joins all batches into
a dataset and predictions that are scored like any others. One call of `evaluate` is one batch.
"""
