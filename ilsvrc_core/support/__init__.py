"""Utilities for every layer: array helpers, errors, limits, the cache, progress and threads."""
