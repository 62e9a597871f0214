"""The scoring rules: arrays in, arrays out, no files."""
