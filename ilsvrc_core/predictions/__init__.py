"""A submission from any source, as named columns with their places. It knows no task."""
