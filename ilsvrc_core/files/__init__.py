"""Low-level file reading: text tables, JSON, MATLAB, XML, images, video, folders and archives."""
