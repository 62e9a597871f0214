"""Visual relation detection in video, scored by the rules of ImageNet-VidVRD."""
