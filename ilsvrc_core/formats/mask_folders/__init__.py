"""Datasets of segmentation masks that have no evaluation server, in any usual layout."""
