"""The pages of the window. None of them asks which task it is showing."""
