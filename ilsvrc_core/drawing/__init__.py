"""What to draw over an image, as shapes that Qt and Pillow can both render."""
