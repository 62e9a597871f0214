"""Exports: tables, selected items, images with overlays, and the HTML report."""
