"""YOLO's format, as Ultralytics and Darknet use it: a text file of fractions for each image."""
