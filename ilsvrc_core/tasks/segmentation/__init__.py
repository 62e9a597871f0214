"""Semantic segmentation (a class for every pixel), scored as in the scene parsing challenge."""
