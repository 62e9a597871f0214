"""Showing images, video and masks with their overlays."""
