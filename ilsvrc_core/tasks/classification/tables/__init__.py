"""Telling what each column of a classifier's table holds, from its content and its name."""
