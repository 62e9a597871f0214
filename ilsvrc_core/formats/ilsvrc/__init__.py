"""ILSVRC's devkits and text submissions."""
