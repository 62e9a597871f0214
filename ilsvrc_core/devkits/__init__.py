"""The kits' layouts. One module each, and each gives the same Devkit."""
