"""Classifiers of two classes, whose one score needs a scale, a class and a positive class."""
