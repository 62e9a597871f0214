"""The pages of the window. No page contains code for a specific task."""
