"""Widgets that show images, videos and masks with their overlays."""
