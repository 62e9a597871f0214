"""The Qt application. It displays the results of ilsvrc_core and computes no metrics itself."""
