"""Detecting which conventions a predictions file follows, and how strong the evidence is."""
