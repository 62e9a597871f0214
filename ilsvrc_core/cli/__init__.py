"""The `ilsvrc` command."""
