"""Matching rules and metrics, computed on arrays without reading or writing files."""
