"""Datasets whose ground truth is a table with a label for each image, such as Kaggle's train.csv.

The table is either a file of its own (`files.py`) or the predictions' (`predictions.py`).
"""
