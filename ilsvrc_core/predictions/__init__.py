"""Reading predictions from any source into columns, independently of the task."""
