"""COCO's formats for annotations and for results (predictions)."""
