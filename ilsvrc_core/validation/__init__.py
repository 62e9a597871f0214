"""Findings: what is wrong with a file of predictions, and the checks that several formats share."""
