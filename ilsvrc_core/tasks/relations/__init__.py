"""Visual relations in video, as ImageNet-VidVRD scores them."""
