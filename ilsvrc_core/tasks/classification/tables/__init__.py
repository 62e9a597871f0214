"""Inferring the role of each column of a classifier's table from its content and name."""
