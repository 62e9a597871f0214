"""What YOLO's and Pascal VOC's datasets share: boxes on named images, scored without a server."""
