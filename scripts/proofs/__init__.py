"""Checks that run installed or frozen programs as a user would."""
