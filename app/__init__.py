"""The window. It shows what ilsvrc_core computes, and scores nothing itself."""
