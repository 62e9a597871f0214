"""What programs and notebooks call. `ilsvrc_core` exports its public names."""
