"""COCO's detection of boxes, and of instance masks."""
