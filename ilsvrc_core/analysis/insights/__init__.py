"""The search for what costs the headline metric most, and for what changed between two runs."""
