"""COCO's annotation files and results."""
