"""Freezing the programs and wrapping them in installers."""
