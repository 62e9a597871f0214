"""ILSVRC's devkits and its text formats for predictions."""
