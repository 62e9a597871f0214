"""Datasets: their images, classes and ground truth, independent of the format on disk."""
