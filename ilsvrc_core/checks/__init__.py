"""Reading a submission for a task, and all that can be wrong with it."""
