"""The layers that several tasks share. Each is a dataclass that gives its own shapes."""
