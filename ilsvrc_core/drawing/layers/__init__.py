"""The overlay layers that several tasks share. Each is a dataclass that yields its shapes."""
