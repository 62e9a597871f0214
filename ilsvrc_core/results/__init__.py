"""A scored submission, in terms that are the same for every task."""
